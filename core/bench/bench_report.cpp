#include "core/bench/bench_report.h"

#include "core/bench/statistics.h"

#include <algorithm>
#include <fmt/format.h>

namespace pitwall {

Measurement Measurement::summarized() && {
    best = higherIsBetter ? std::ranges::max(samples) : std::ranges::min(samples);
    median = percentile(samples, 0.5);
    spreadPercent.reset();
    if (samples.size() > 1 && median > 0)
        spreadPercent = 100 * (percentile(samples, 0.75) - percentile(samples, 0.25)) / median;
    return std::move(*this);
}

std::string Measurement::text(double value) const {
    const bool brief = unit == "s" && value < 1;
    value *= brief ? 1000 : 1;
    return printable(
        fmt::format("{} {}", value >= 100 && value < 1e9 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value),
                    brief ? "ms" : unit));
}

double BenchRound::throughput() const {
    double work = 0;
    for (const BenchRun& run : runs)
        work += run.exitCode == 0 ? run.workload : 0;
    return seconds > 0 ? work / seconds : 0;
}

std::string BenchReport::headline() const {
    if (error || measurements.empty())
        return "failed";
    const Measurement& first = measurements.front();
    return first.text(kind == BenchKind::Job ? std::max(first.best, job.score) : first.median);
}

std::optional<std::string> BenchReport::ranking() const {
    std::vector<const Measurement*> settings;
    for (const Measurement& each : measurements) {
        if (kind == BenchKind::Job && each.decisive && each.subject && each.median > 0)
            settings.push_back(&each);
    }
    if (settings.size() < 2)
        return std::nullopt;
    const auto [slowest, fastest] = std::ranges::minmax(settings, {}, &Measurement::median);
    return printable(fmt::format("{} is the fastest, at {:.2f}× the median of the slowest, {}.",
                                 fastest->subject.value_or(""), fastest->median / slowest->median,
                                 slowest->subject.value_or("")));
}

std::string optionTitle(std::string key) {
    std::ranges::replace(key, '_', ' ');
    if (!key.empty())
        key.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(key.front())));
    return key == "Concurrency" ? "Runs at once" : key == "Env names" ? "Variables" : printable(key);
}

std::vector<std::pair<std::string, std::string>> BenchReport::facts() const {
    std::vector<std::pair<std::string, std::string>> all;
    const auto add = [&](const std::string& label, const auto& value, auto format) {
        if (value)
            all.emplace_back(label, printable(format(*value)));
    };
    const std::identity asItIs;

    if (kind == BenchKind::Job && !error)
        all.emplace_back("Score", headline() + ", the best of " + counted(std::ssize(job.rounds), "round"));
    std::int64_t failed = 0;
    for (const BenchRound& round : job.rounds)
        failed += std::ssize(round.runs) - std::ranges::count(round.runs, 0, &BenchRun::exitCode);
    if (failed > 0)
        all.emplace_back("Failed", counted(failed, "run"));
    if (kind == BenchKind::Scheduler)
        all.emplace_back("Tasks run", std::to_string(scheduler.tasksRun));
    add("Wall time", wallTime, formatDuration);
    const JobUsage usage = job.usage.value_or(JobUsage());
    add("Peak memory", usage.peakMemoryBytes, formatBytes);
    add("Peak GPU memory", usage.peakGpuMemoryBytes, formatBytes);
    add("Utilisation", usage.meanUtilizationPercent, [](double mean) { return fmt::format("{:.0f} %", mean); });
    add("Energy", usage.energyJoules, [](double joules) { return fmt::format("{:.3g} Wh", joules / 3600); });

    for (const auto& [name, value] : options)
        all.emplace_back(optionTitle(name), abbreviated(value, 300));
    all.emplace_back("Made by", printable(producer));
    add("Host", host.name, asItIs);
    add("CPU", host.cpuModel,
        [&](const std::string& model) { return fmt::format("{} × {}", host.cpuCount.value_or(1), model); });
    for (const BenchDevice& device : devices)
        all.emplace_back(printable(device.label),
                         printable(device.name) + (device.powerLimitWatts
                                                       ? fmt::format(", limited to {:.0f} W", *device.powerLimitWatts)
                                                       : ""));
    add("Driver", driverVersion,
        [&](const std::string& version) { return version + (cudaVersion ? ", CUDA " + *cudaVersion : ""); });
    add("Commit", commit, [&](const std::string& hash) {
        return hash.substr(0, 12) + (uncommittedChanges == true ? ", with uncommitted changes" : "");
    });
    return all;
}

} // namespace pitwall
