#include "core/bench/scheduler_benchmark.h"

#include "core/base/field_reader.h"
#include "core/bench/actors.h"
#include "core/bench/reserved_run.h"
#include "core/bench/scratch_queue.h"
#include "core/bench/statistics.h"
#include "core/display/job_notes.h"
#include "core/input/parameter_text.h"
#include "core/model/sweep.h"
#include "core/protocol/machine_messages.h"

#include <cmath>

namespace pitwall {

namespace {

// Each actor costs the engine and this process a file descriptor.
constexpr int mostActors = 200;
constexpr int mostTasks = 1'000'000;
constexpr int mostRepeats = 100;
constexpr double smallestCpuShare = 0.001;

std::optional<double> readAmount(const FieldText& text, const char* field, double most) {
    const auto number = text ? parseFinite(trimmed(*text)) : std::nullopt;
    if (text && (!number || *number < 0 || *number > most))
        refuseField(field, fmt::format("'{}' is not a number from 0 to {:g}", abbreviated(*text, 40), most));
    return number;
}

template <class Work>
double secondsOf(Work work) {
    const auto began = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

std::optional<JobSpec> tasksOfAnActor(const SchedulerResult& terms) {
    if (terms.taskCount.value_or(0) == 0)
        return std::nullopt;
    return JobSpec{.name = "task",
                   .command = {"sleep", fmt::format("{:.3f}", terms.taskSeconds)},
                   .directory = "/",
                   .resources = {.requests = {.cpus = std::max(terms.cpusPerTask.value(), smallestCpuShare)}},
                   .parameters = {parseSweepAxis(fmt::format("n=1..{}", *terms.taskCount)).orThrow()}};
}

void countTasks(ScratchQueue& queue, SchedulerResult& result) {
    std::vector<double> delays;
    for (ListRequest page;;) {
        const auto jobs = queue.call(page).jobs;
        if (jobs.empty())
            break;
        for (const Job& job : jobs) {
            if (job.state != JobState::Succeeded)
                throw ErrorException(failure("A task did not succeed: " + noteOn(job)));
            delays.push_back(std::max(0.0, toSeconds(job.progress.startedAt.value() - job.submittedAt)));
        }
        page.before = jobs.back().id;
    }
    result.tasksRun = std::ssize(delays);
    if (!delays.empty())
        result.startDelaySeconds = {{"p50", percentile(delays, 0.5)},
                                    {"p90", percentile(delays, 0.9)},
                                    {"p99", percentile(delays, 0.99)},
                                    {"max", percentile(delays, 1)}};
}

/// `progress` gets the share of the tasks that has finished.
SchedulerResult runOnce(SchedulerResult result, const BenchContext& context,
                        const std::function<void(double)>& progress) {
    ScratchQueue queue(context.paths, result.totalCpus);
    Actors actors(queue.environment());
    const auto allTasks = static_cast<double>(result.actorCount * result.taskCount.value_or(0));
    const auto tasks = tasksOfAnActor(result);
    const auto watch = [&] {
        context.throwIfCancelled();
        const QueueSummary left = queue.call(MachineRequest{}).queue;
        progress(allTasks > 0 ? 1 - static_cast<double>(left.active + left.queued) / allTasks : 0);
    };

    result.submissionSeconds = secondsOf([&] { actors.create(result.actorCount); });
    result.readySeconds = secondsOf([&] { actors.callAll({}, [&] { context.throwIfCancelled(); }); });
    result.actorJobSeconds = secondsOf([&] { actors.callAll({tasks}, watch); });
    result.runtimeSeconds = result.submissionSeconds + result.readySeconds + result.actorJobSeconds;
    countTasks(queue, result);
    return result;
}

} // namespace

Result<SchedulerBenchmark> SchedulerBenchmark::plan(const SchedulerBenchmarkOptions& options, const Machine& machine) {
    return tryCall([&] {
        int actors = 0;
        int perNode = 0;
        int tasks = 0;
        SchedulerBenchmark benchmark;
        readCount(actors, options.actors.value_or(""), "total_num_actors", 1, mostActors);
        readCount(perNode, options.actorsPerNode.value_or(""), "num_actors_per_nodes", 1, mostTasks);
        readCount(tasks, options.tasks, "total_num_task", 0, maxJobsPerSweep);
        readCount(benchmark.repeat, options.repeat, "repeat", 1, mostRepeats);
        if (actors > perNode)
            refuseField("total_num_actors",
                        fmt::format("{} actors do not fit on 1 node with {} on each", actors, perNode));
        if (actors * tasks > mostTasks)
            refuseField("total_num_task",
                        fmt::format("each actor submits them all, which makes {} tasks; the limit is {}",
                                    actors * tasks, mostTasks));

        const double cpus = machine.settings.cpus.value_or(machine.host.cpuCount);
        SchedulerResult& terms =
            benchmark.terms = {.taskCount = options.tasks ? std::optional(tasks) : std::nullopt,
                               .cpusPerTask = readAmount(options.cpusPerTask, "num_cpu_per_task", cpus),
                               .taskSeconds = readAmount(options.taskSeconds, "task_duration_s", 86400).value_or(1),
                               .actorCount = actors,
                               .actorsPerNode = perNode,
                               .totalCpus = cpus};
        if (!terms.cpusPerTask && tasks > 0)
            terms.cpusPerTask = cpus < tasks ? cpus / tasks : std::floor(cpus / tasks);
        return benchmark;
    });
}

void summarizeScheduling(std::vector<SchedulerResult> repeats, BenchReport& report) {
    const auto add = [&](const std::string& name, const char* unit, auto valueOf) {
        Measurement measurement{.name = name,
                                .unit = unit,
                                .higherIsBetter = unit != std::string_view("s"),
                                .decisive = report.measurements.empty()};
        std::ranges::transform(repeats, std::back_inserter(measurement.samples), valueOf);
        report.measurements.push_back(std::move(measurement).summarized());
    };
    for (SchedulerResult& result : repeats) {
        if (result.tasksRun > 0 && result.actorJobSeconds > 0)
            result.tasksPerSecond = static_cast<double>(result.tasksRun) / result.actorJobSeconds;
    }
    add("Runtime", "s", &SchedulerResult::runtimeSeconds);
    add("Phase 1: creating the actors", "s", &SchedulerResult::submissionSeconds);
    add("Phase 2: until they are ready", "s", &SchedulerResult::readySeconds);
    add("Phase 3: their tasks", "s", &SchedulerResult::actorJobSeconds);
    for (const char* name : {"p50", "p90", "p99"}) {
        if (repeats.front().startDelaySeconds && repeats.front().startDelaySeconds->contains(name))
            add(std::string("Delay to start, ") + name, "s",
                [name](const SchedulerResult& result) { return result.startDelaySeconds->at(name); });
    }
    if (repeats.front().tasksPerSecond)
        add("Rate", "tasks/s", [](const SchedulerResult& result) { return result.tasksPerSecond.value_or(0); });

    std::ranges::sort(repeats, {}, &SchedulerResult::runtimeSeconds);
    const SchedulerResult& middle = report.scheduler = repeats[repeats.size() / 2];
    report.title =
        fmt::format("{} × {}", counted(middle.actorCount, "actor"), counted(middle.taskCount.value_or(0), "task"));
    report.options = {{"total_num_actors", std::to_string(middle.actorCount)},
                      {"total_num_task", std::to_string(middle.taskCount.value_or(0))},
                      {"num_cpu_per_task", fmt::format("{:g}", middle.cpusPerTask.value_or(0))},
                      {"task_duration_s", fmt::format("{:g}", middle.taskSeconds)},
                      {"total_cpus", fmt::format("{:g}", middle.totalCpus)},
                      {"num_nodes", std::to_string(middle.nodeCount)},
                      {"repeat", std::to_string(repeats.size())}};
}

BenchReport SchedulerBenchmark::run(const BenchContext& context) const {
    BenchReport report =
        beginReport(BenchKind::Scheduler, context.client.call(MachineRequest{}).orThrow(), context, currentDirectory());
    const auto noteOtherWork = [&] {
        const auto running = context.client.call(MachineRequest{}).orThrow().queue.active;
        if (running > 0 && report.disturbances.empty())
            report.disturbances.push_back(fmt::format("At {}, your queue was running {}.", formatLocalTime(wallClock()),
                                                      counted(running, "job")));
    };

    const Duration began = steadyClock();
    std::vector<SchedulerResult> repeats;
    for (int done = 0; done < repeat; ++done) {
        const auto progress = [&](double share) {
            context.progress(repeat > 1 ? fmt::format("Running the tasks, {} of {} times.", done + 1, repeat)
                                        : "Running the tasks.",
                             (done + share) / repeat);
        };
        context.throwIfCancelled();
        progress(0);
        noteOtherWork();
        repeats.push_back(runOnce(terms, context, progress));
    }
    noteOtherWork();
    report.wallTime = steadyClock() - began;
    summarizeScheduling(std::move(repeats), report);
    return report;
}

} // namespace pitwall
