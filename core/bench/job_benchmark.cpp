#include "core/bench/job_benchmark.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/bench/reserved_run.h"
#include "core/bench/round_script.h"
#include "core/display/job_notes.h"
#include "core/input/job_edit.h"
#include "core/input/json_document.h"
#include "core/input/parameter_text.h"
#include "core/model/placeholders.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/workload/cost_expression.h"

#include <limits>
#include <random>

namespace pitwall {

namespace {

constexpr int mostRounds = 1000;
constexpr int mostAtOnce = 256;
constexpr int mostSettings = 64;
constexpr std::size_t longestScript = 127 * kibibyte;

using Dataset = std::vector<std::vector<Parameter>>;

/// An item without a key that others have would run with the placeholder left in.
void requireKeys(const JsonNode& items, const JobSpec& spec, const std::string& path) {
    const auto used = placeholdersIn(join(spec.command, " ") + join(spec.lines, " ") + join(spec.environment, " "));
    for (const std::string& name : std::set(used.begin(), used.end())) {
        const auto hasIt = [&](const JsonNode& item) { return item.find(name) != nullptr; };
        const auto lacking = std::ranges::find_if_not(items.children, hasIt);
        if (lacking != items.children.end() && std::ranges::any_of(items.children, hasIt) &&
            std::ranges::count(spec.parameters, name, &Parameter::name) == 0)
            refuseField("dataset", fmt::format("{0}: line {1}: the item has no '{2}'. Add it, or give a default with "
                                               "--param {2}=VALUE",
                                               path, lacking->line, name));
    }
}

Dataset readDataset(const std::string& path, const JobSpec& spec) {
    const auto bytes = readFile(path);
    if (!bytes)
        refuseField("dataset", bytes.error().message);
    const auto document = parseJsonDocument(*bytes);
    if (!document)
        refuseField("dataset", path + ": " + document.error().message);
    if (document->type != JsonNode::Type::List || document->children.empty())
        refuseField("dataset",
                    path + R"( must be a list with an object for each run, like [{"batch": 32}, {"batch": 64}])");

    Dataset dataset;
    for (const JsonNode& item : document->children) {
        if (item.type != JsonNode::Type::Object)
            refuseField("dataset",
                        fmt::format("{}: line {}: an item must be an object of parameters", path, item.line));
        for (dataset.emplace_back(); const JsonNode& value : item.children) {
            if (!isIdentifier(value.key))
                refuseField("dataset", fmt::format("{}: line {}: '{}' cannot name a parameter", path, value.line,
                                                   abbreviated(value.key, 40)));
            dataset.back().push_back({value.key, {value.type == JsonNode::Type::Text ? value.text : value.toJson()}});
        }
    }
    requireKeys(*document, spec, path);
    return dataset;
}

/// The parameters in which it differs from the others, or else its command.
std::string settingOf(const JobSpec& item, const std::map<std::int64_t, JobSpec>& all) {
    std::vector<std::string> parts;
    for (const Parameter& parameter : item.parameters) {
        if (std::ranges::any_of(
                all, [&](const auto& other) { return std::ranges::count(other.second.parameters, parameter) == 0; }))
            parts.push_back(parameter.name + '=' + parameter.values.front());
    }
    return parts.empty() ? commandText(SweepPoint(item, 0).shownCommand(), item.shell) : join(parts, " ");
}

/// Every point of the grid, with every item of the dataset, is one item.
RoundPlan drawRounds(const JobBenchmark& benchmark, const Dataset& dataset) {
    RoundPlan plan;
    const std::int64_t itemCount = std::ssize(dataset) * runCount(benchmark.spec);
    const auto take = [&](std::int64_t item) {
        const JobSpec point = forAnotherSubmission(SweepPoint(benchmark.spec, item / std::ssize(dataset)).alone());
        plan.items[item] =
            applyEdit(point, JobEdit{.parameters = dataset[static_cast<std::size_t>(item) % dataset.size()]}).orThrow();
        return item;
    };
    if (benchmark.comparesSettings && itemCount > 1) {
        if (itemCount > mostSettings)
            refuseField("each", fmt::format("there are {} settings, and the limit is {}", itemCount, mostSettings));
        // In turns, so that a card that warms up or a neighbour that wakes is no one setting's loss.
        for (std::int64_t turn = 0; turn < benchmark.rounds * itemCount; ++turn)
            plan.rounds.emplace_back(static_cast<std::size_t>(benchmark.concurrency),
                                     turn < itemCount ? take(turn) : turn % itemCount);
        for (const auto& [item, spec] : plan.items)
            plan.settings[item] = settingOf(spec, plan.items);
    } else {
        // The standard fixes this generator's output, but not that of its distributions.
        std::mt19937_64 random(static_cast<std::uint64_t>(benchmark.seed));
        const auto draw = [&] {
            return take(static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(itemCount)));
        };
        for (int round = 0; round < benchmark.rounds; ++round)
            std::generate_n(std::back_inserter(plan.rounds.emplace_back()), benchmark.concurrency, draw);
    }
    // Each setting may have its own kernels to compile.
    plan.warmUps = benchmark.warmsUp ? std::max<std::size_t>(plan.settings.size(), 1) : 0;
    for (std::size_t index = 0; index < plan.warmUps; ++index)
        plan.rounds.insert(plan.rounds.begin(), {plan.rounds[plan.warmUps - 1].front()});
    return plan;
}

/// The engine checks each item as it would a job, and works out its cost.
std::map<std::int64_t, double> workloadsOf(const RoundPlan& plan, const JobBenchmark& benchmark,
                                           const BenchContext& context, BenchReport& report) {
    std::map<std::int64_t, double> workloads;
    for (auto [item, spec] : plan.items) {
        spec.longestWait.reset();
        const Preview preview =
            context.client.call(PreviewRequest{{{}, {spec}, context.submitter, benchmark.inheritFrom}})
                .orThrow()
                .front();
        workloads[item] = preview.runs.front().workload;
        if (spec.workload && workloads[item] == defaultWorkload && report.findings.empty()) {
            if (const auto fault = CostExpression(spec.workload).evaluate(SweepPoint(spec, 0).bindings()).fault)
                report.findings.push_back(workloadWarning(*fault));
        }
    }
    return workloads;
}

void describeOptions(const JobBenchmark& benchmark, const Dataset& dataset, BenchReport& report) {
    const JobSpec& spec = benchmark.spec;
    std::vector<std::string> grid;
    for (const Parameter& parameter : spec.parameters)
        grid.push_back(sweepAxisText(parameter));
    std::string content;
    for (const auto& item : dataset) {
        for (const Parameter& parameter : item)
            content += parameter.name + '=' + parameter.values.front() + '\n';
    }

    report.title = batchName(spec);
    report.options = {
        {"command", spec.lines.empty() ? commandText(spec.command, spec.shell) : join(spec.lines, "\n")},
        {"parameters", join(grid, " ")},
        {"workload", spec.workload.value_or("")},
        {"target", spec.target.value_or("")},
        {"env_names", join(withoutVariableValues(spec).environment, " ")},
        {"rounds", std::to_string(benchmark.rounds)},
        {"concurrency", std::to_string(benchmark.concurrency)},
        {"seed", std::to_string(benchmark.seed)},
        {"warm_up", benchmark.warmsUp ? "yes" : "no"},
        {"dataset", benchmark.dataset
                        ? fmt::format("{}, digest {:016x}", counted(std::ssize(dataset), "item"), stableHash(content))
                        : ""}};
    std::erase_if(report.options, [](const auto& option) { return option.second.empty(); });
}

/// What came after `start`. Peaks cannot be told apart, so they cover the warm-up too.
JobUsage usageSince(const JobUsage& start, JobUsage end) {
    const double before = toSeconds(start.observed);
    const double whole = toSeconds(end.observed);
    end.observed -= start.observed;
    if (whole <= before)
        end.meanUtilizationPercent = end.energyJoules = std::nullopt;
    if (end.meanUtilizationPercent)
        end.meanUtilizationPercent =
            std::clamp((*end.meanUtilizationPercent * whole - start.meanUtilizationPercent.value_or(0) * before) /
                           (whole - before),
                       0.0, 100.0);
    if (end.energyJoules)
        *end.energyJoules -= start.energyJoules.value_or(0);
    return end;
}

} // namespace

Result<JobBenchmark> JobBenchmark::plan(JobSpec spec, const JobBenchmarkOptions& options,
                                        std::optional<JobId> inheritFrom) {
    return tryCall([&] {
        JobBenchmark benchmark{.spec = std::move(spec),
                               .inheritFrom = inheritFrom,
                               .warmsUp = !options.skipsWarmUp,
                               .comparesSettings = options.comparesSettings};
        readCount(benchmark.rounds, options.rounds, "rounds", 1, mostRounds);
        readCount(benchmark.concurrency, options.concurrency, "concurrency", 1, mostAtOnce);
        readCount(benchmark.seed, options.seed, "seed", 0, std::numeric_limits<int>::max());
        readText(benchmark.dataset, options.dataset);
        if (benchmark.spec.onWorkers)
            refuseField("on_workers", "a benchmark runs in one place, so it cannot run on every worker");
        if (benchmark.spec.cluster.nodes > 1)
            refuseField("nodes", "a benchmark runs in one place, so it cannot span nodes");
        benchmark.spec.after.clear();
        return benchmark;
    });
}

void scoreRounds(BenchReport& report) {
    std::vector<std::optional<std::string>> settings;
    for (const BenchRound& round : report.job.rounds) {
        if (std::ranges::count(settings, round.setting) == 0)
            settings.push_back(round.setting);
    }
    std::vector<Measurement> throughputs;
    std::vector<Measurement> times;
    for (const auto& setting : settings) {
        Measurement throughput{.name = "Throughput", .subject = setting, .unit = "work/s"};
        Measurement time{
            .name = "Time of a round", .subject = setting, .unit = "s", .higherIsBetter = false, .decisive = false};
        bool hasFailed = false;
        for (const BenchRound& round : report.job.rounds) {
            if (round.setting != setting)
                continue;
            throughput.samples.push_back(round.throughput());
            time.samples.push_back(round.seconds);
            hasFailed |= std::ranges::count(round.runs, 0, &BenchRun::exitCode) == 0;
        }
        if (!hasFailed) {
            throughputs.push_back(std::move(throughput).summarized());
            times.push_back(std::move(time).summarized());
        } else if (setting) {
            report.findings.push_back(fmt::format("{} failed, and so has no result.", *setting));
        }
    }
    if (throughputs.empty() && !settings.empty())
        report.error = "No successful responses from benchmark.";
    if (report.error || throughputs.empty())
        return;
    report.job.score = std::ranges::max(throughputs, {}, &Measurement::best).best;
    report.measurements = std::move(throughputs);
    std::ranges::move(times, std::back_inserter(report.measurements));
}

BenchReport JobBenchmark::run(const BenchContext& context) const {
    const Dataset items = dataset ? readDataset(absolutePath(*dataset, currentDirectory()), spec) : Dataset(1);
    BenchReport report =
        beginReport(BenchKind::Job, context.client.call(MachineRequest{}).orThrow(), context, spec.directory);
    describeOptions(*this, items, report);
    ReservedRun reserved(context, report);
    const RoundPlan drawn = drawRounds(*this, items);
    const JobSpec job = jobForRounds(spec, drawn, reserved.mark());
    if (job.command.back().size() > longestScript)
        refuseField(
            "rounds",
            fmt::format(
                "the commands that were drawn come to more than the limit of {}; use fewer runs or shorter parameters",
                formatBytes(longestScript)));
    const auto workloads = workloadsOf(drawn, *this, context, report);

    std::size_t done = 0;
    JobUsage warmUpUsage;
    const auto announce = [&] {
        const auto timed = std::ssize(report.job.rounds);
        const auto all = static_cast<std::int64_t>(drawn.rounds.size() - drawn.warmUps);
        context.progress(done < drawn.warmUps ? "Warming up."
                                              : fmt::format("Round {} of {}.", std::min(timed + 1, all), all),
                         static_cast<double>(timed) / static_cast<double>(all));
    };
    const auto takeRound = [&](const std::vector<std::string>& words) {
        const auto outcome = readRoundOutcome(words);
        if (!outcome || done == drawn.rounds.size() || outcome->exitCodes.size() != drawn.rounds[done].size())
            return;
        BenchRound round{outcome->seconds};
        if (!drawn.settings.empty())
            round.setting = drawn.settings.at(drawn.rounds[done].front());
        for (const std::int64_t item : drawn.rounds[done])
            round.runs.push_back({item, workloads.at(item), outcome->exitCodes[round.runs.size()]});
        if (done++ < drawn.warmUps)
            warmUpUsage = reserved.job().progress.usage.value_or(JobUsage());
        else
            report.job.rounds.push_back(std::move(round));
        announce();
    };
    reserved.run(job, inheritFrom, takeRound, announce);

    const Job& ended = reserved.job();
    // What is known of this machine says nothing of where it ran.
    if (ended.idOnTarget) {
        report.host = {.name = ended.target};
        report.driverVersion = report.cudaVersion = std::nullopt;
        report.simulated = std::ranges::any_of(
            ended.progress.devices, [machine = context.client.call(MachineRequest{}).orThrow()](const std::string& id) {
                return findDevice(machine.devices, id) && findDevice(machine.devices, id)->simulated;
            });
    }
    if (ended.progress.usage)
        report.job.usage = usageSince(warmUpUsage, *ended.progress.usage);
    if (done < drawn.rounds.size())
        report.error = "It ended before its last round.";
    scoreRounds(report);
    if (report.error)
        *report.error += fmt::format(" Job {}: {}", toString(ended.id), noteOn(ended));
    else if (report.disturbances.empty() && drawn.settings.empty())
        context.client.call(ScoreRequest{commandFamily(spec), ended.progress.devices, report.job.score / concurrency})
            .orThrow();
    return report;
}

} // namespace pitwall
