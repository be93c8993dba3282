#include "core/bench/comparison.h"

#include "core/base/json.h"
#include "core/bench/statistics.h"
#include "core/model/job_spec.h"

#include <fmt/format.h>

namespace pitwall {

namespace {

// With fewer on a side, no outcome of the rank test could be significant.
constexpr std::size_t fewestSamples = 4;
constexpr double significance = 0.05;
constexpr double unmistakablePercent = 25;

Difference differenceOf(const Measurement& before, const Measurement& after, double threshold) {
    Difference difference{before, after};
    if (before.median > 0)
        difference.percent = 100 * (after.median - before.median) / before.median;
    const double size = difference.percent ? std::abs(*difference.percent) : after.median > 0 ? HUGE_VAL : 0;
    const Change direction = (after.median > before.median) == after.higherIsBetter ? Change::Better : Change::Worse;
    const bool apart = std::ranges::max(before.samples) < std::ranges::min(after.samples) ||
                       std::ranges::max(after.samples) < std::ranges::min(before.samples);

    if (size <= threshold)
        difference.change = Change::Same;
    else if (std::min(before.samples.size(), after.samples.size()) >= fewestSamples)
        difference.change = chanceOfDifference(before.samples, after.samples) < significance ? direction : Change::Same;
    else if (apart && size > unmistakablePercent && after.decisive)
        difference.change = direction;
    return difference;
}

std::map<std::string, std::string> setupOf(const BenchReport& report) {
    std::map<std::string, std::string> setup;
    for (const auto& [name, value] : report.options) {
        // These change how well a thing is measured, not what is.
        if (name != "rounds" && name != "repeat")
            setup["choice of " + lowercased(optionTitle(name))] = value;
    }
    const auto addKnown = [&](const char* name, const auto& value) {
        if (value)
            setup[name] = fmt::format("{}", *value);
    };
    std::vector<std::string> models;
    std::vector<std::string> limits;
    for (const BenchDevice& device : report.devices) {
        models.push_back(device.name);
        limits.push_back(device.powerLimitWatts ? fmt::format("{:.0f} W", *device.powerLimitWatts) : "unknown");
    }
    setup["hardware"] = models.empty() ? "no device" : join(models, ", ");
    setup["power limit"] = join(limits, ", ");
    setup["program"] = report.producer;
    addKnown("host", report.host.name);
    addKnown("CPU", report.host.cpuModel);
    addKnown("number of CPUs", report.host.cpuCount);
    addKnown("kernel", report.host.kernel);
    addKnown("driver", report.driverVersion);
    if (report.kind == BenchKind::Job && report.commit)
        setup["commit"] = report.commit->substr(0, 12) + (report.uncommittedChanges == true ? " with changes" : "");
    return setup;
}

void addDoubtsAbout(const BenchReport& report, const char* which, std::vector<std::string>& warnings) {
    if (report.simulated)
        warnings.push_back(fmt::format("The {} ran with simulated devices.", which));
    if (!report.disturbances.empty())
        warnings.push_back(printable(fmt::format("The {} was disturbed: {}", which, report.disturbances.front())));
}

std::string verdictOn(const std::vector<Difference>& differences) {
    std::vector<std::string> parts;
    for (const auto& [change, word] : {std::pair(Change::Worse, "Slower"),
                                       {Change::Better, "Faster"},
                                       {Change::Unclear, "Too few samples to judge"}}) {
        std::vector<const Difference*> found;
        for (const Difference& difference : differences) {
            if (difference.after.decisive && difference.change == change)
                found.push_back(&difference);
        }
        if (found.empty())
            continue;
        const auto percent = change == Change::Unclear ? std::nullopt : found.front()->percent;
        parts.push_back(fmt::format(
            "{}: {}{}{}.", word, printable(found.front()->after.title()),
            percent ? fmt::format(" {} by {:.0f} %", *percent < 0 ? "fell" : "rose", std::abs(*percent)) : "",
            found.size() > 1 ? fmt::format(", and {} more", found.size() - 1) : ""));
    }
    return parts.empty() ? "Nothing has changed beyond noise." : join(parts, " ");
}

} // namespace

std::string Difference::text() const {
    constexpr std::array words{"noise", "better", "worse", "unclear"};
    return (percent ? fmt::format("{:+.1f} %, ", *percent) : "") + words.at(static_cast<std::size_t>(change));
}

std::vector<std::string> warningsAboutBaseline(const BenchReport& before, const BenchReport& after) {
    std::vector<std::string> warnings;
    const auto earlier = setupOf(before);
    for (const auto& [name, value] : setupOf(after)) {
        if (const auto old = earlier.find(name);
            old != earlier.end() && old->second != value && !old->second.empty() && !value.empty())
            warnings.push_back(printable(fmt::format("The {} differs: {}, then {}.", name,
                                                     abbreviated(old->second, 100), abbreviated(value, 100))));
    }
    addDoubtsAbout(before, "first", warnings);
    return warnings;
}

Result<Comparison> compareReports(const BenchReport& before, const BenchReport& after, double thresholdPercent) {
    if (before.kind != after.kind)
        return badInput(fmt::format("a {} benchmark cannot be compared with a {} benchmark", nameOf(before.kind),
                                    nameOf(after.kind)));
    if (before.error)
        return badInput("the first benchmark failed, so there is nothing to compare with: " + printable(*before.error));

    Comparison comparison{.warnings = warningsAboutBaseline(before, after)};
    addDoubtsAbout(after, "second", comparison.warnings);
    if (after.error)
        return Comparison{true, "The second benchmark failed: " + printable(*after.error), comparison.warnings};

    std::map<std::string, const Measurement*> unmatched;
    for (const Measurement& measurement : before.measurements)
        unmatched[measurement.title()] = &measurement;
    for (const Measurement& measurement : after.measurements) {
        if (const auto old = unmatched.extract(measurement.title()); old && old.mapped()->unit == measurement.unit) {
            const Change change =
                comparison.differences.emplace_back(differenceOf(*old.mapped(), measurement, thresholdPercent)).change;
            comparison.regression |= measurement.decisive && change == Change::Worse;
        }
    }
    if (comparison.differences.empty())
        return badInput("the two reports have no measurement in common");
    if (!unmatched.empty())
        comparison.warnings.push_back(fmt::format("The second lacks {} of the first, such as {}.",
                                                  counted(std::ssize(unmatched), "measurement"),
                                                  printable(unmatched.begin()->first)));
    comparison.verdict = verdictOn(comparison.differences);
    for (const auto& [title, lost] : unmatched) {
        if (lost->decisive && lost->subject &&
            std::ranges::count(after.job.rounds, lost->subject, &BenchRound::setting) > 0) {
            comparison.regression = true;
            comparison.verdict = printable(fmt::format("{} now fails.", *lost->subject));
        }
    }
    return comparison;
}

} // namespace pitwall
