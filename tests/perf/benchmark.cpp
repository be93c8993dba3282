// Measures the queue beside task-spooler, and against itself at two sizes. An argument picks a part by its name.

#include "core/process/process_table.h"
#include "core/system/spawn.h"
#include "tests/perf/filled_store.h"
#include "tests/perf/measure.h"
#include "tests/support/scheduler_rig.h"
#include "tests/support/scratch_engine.h"

#include <fmt/format.h>

#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <thread>

using namespace pitwall;
using namespace pitwall::test;

namespace {

void execute(const Environment& environment, const std::string& program, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), program);
    int status = 0;
    waitpid(spawn({program, arguments, environment}).orThrow(), &status, 0);
    if (status != 0)
        throw ErrorException(failure(join(arguments, " ") + " failed"));
}

class TwoSlots : public ScratchEngine {
public:
    explicit TwoSlots(const std::string& simulate = {}) : ScratchEngine(simulate) {
        keepsFolder = true;
        client.call(ConfigureRequest{.cpus = "2"}).orThrow();
    }

    void pitwall(std::vector<std::string> arguments) const { execute(environment, m_program, std::move(arguments)); }

    void requireAllSucceeded(int jobs) {
        const auto all = client.call(ListRequest{.limit = jobs}).orThrow().jobs;
        if (std::ranges::count(all, JobState::Succeeded, &Job::state) != jobs)
            throw ErrorException(failure("not every job succeeded"));
    }

private:
    std::string m_program = siblingProgram("pitwall");
};

class TaskSpooler {
public:
    explicit TaskSpooler(int slots, int keptJobs = 1000) {
        const std::string folder = std::filesystem::temp_directory_path() / ("tsp-" + randomToken());
        makePrivateDirectory(folder).orThrow();
        m_environment = overlaid(ownEnvironment(), {"TMPDIR=" + folder, "TS_SOCKET=" + folder + "/socket",
                                                    fmt::format("TS_MAXFINISHED={}", keptJobs)});
        run({"-S", std::to_string(slots)});
    }
    ~TaskSpooler() {
        (void)tryCall([this] { return run({"-K"}), Done{}; });
    }

    void run(std::vector<std::string> arguments) const { execute(m_environment, m_program, std::move(arguments)); }

private:
    std::string m_program = findProgram("tsp", ownEnvironment(), "/").orThrow();
    Environment m_environment;
};

/// Milliseconds from the first submission to the last exit.
double taskSpooler(int slots, int jobs, const std::vector<std::string>& command) {
    const TaskSpooler tsp(slots);
    return millisecondsOf([&] {
        for (int job = 0; job < jobs; ++job)
            tsp.run(command);
        tsp.run({"-w"});
    });
}

double taskSpoolerPerJob() {
    // It takes fewer than 1,000 jobs.
    constexpr int jobs = 900;
    return taskSpooler(2, jobs, {"/bin/true"}) / jobs;
}

/// Two threads that each spawn a job and wait for it, with no queue, log or record.
double bareLoopPerJob() {
    constexpr int jobs = 1000;
    const auto half = [] {
        const Environment environment = ownEnvironment();
        for (int job = 0; job < jobs / 2; ++job)
            execute(environment, "/bin/true", {});
    };
    return millisecondsOf([&] {
               const std::jthread other(half);
               half();
           }) /
           jobs;
}

double oneCallPerJob(int jobs) {
    TwoSlots engine;
    const double total = millisecondsOf([&] {
        for (int job = 0; job < jobs; ++job)
            engine.pitwall({"run", "--", "/bin/true"});
        engine.pitwall({"wait"});
    });
    engine.requireAllSucceeded(jobs);
    return total / jobs;
}

double sweep(TwoSlots& engine) {
    constexpr int jobs = 1000;
    const double total = millisecondsOf([&] {
        engine.pitwall({"run", "--wait", "--sweep", fmt::format("n=1..{}", jobs), "--", "/bin/true"});
    });
    engine.requireAllSucceeded(jobs);
    return total / jobs;
}

/// The median time from the end of one job's `main` to the start of the next one's, when they take turns.
double handOver(int runMilliseconds,
                const std::function<void(int jobs, const std::vector<std::string>& command)>& runInTurn) {
    const std::string stamps = std::filesystem::temp_directory_path() / randomToken();
    runInTurn(16, {siblingProgram("stamp"), stamps, std::to_string(runMilliseconds)});
    std::ifstream file(stamps);
    std::vector<double> gaps;
    for (double start = 0, end = 0, lastEnd = 0; file >> start >> end; lastEnd = end) {
        if (lastEnd > 0)
            gaps.push_back(start - lastEnd);
    }
    return medianOf(gaps);
}

void onOneDevice(int jobs, const std::vector<std::string>& command) {
    std::vector<std::string> arguments{"run", "--wait", "--gpus", "1", "--sweep", fmt::format("n=1..{}", jobs), "--"};
    arguments.insert(arguments.end(), command.begin(), command.end());
    TwoSlots("gpu:1").pitwall(arguments);
}

void inOneSlot(int jobs, const std::vector<std::string>& command) {
    taskSpooler(1, jobs, command);
}

/// What is left of the gap with no queue at all: one process's exit, and the loading of the next.
void inBareLoop(int jobs, const std::vector<std::string>& command) {
    const Environment environment = ownEnvironment();
    for (int job = 0; job < jobs; ++job)
        execute(environment, command[0], {command.begin() + 1, command.end()});
}

/// The share of a core that an engine takes while it records and has nothing else to do.
double idlePercent() {
    constexpr std::chrono::seconds watched(30);
    TwoSlots engine("gpu:8");
    clockid_t clock{};
    clock_getcpuclockid(engine.client.call(StatusRequest{}).orThrow().pid.value_or(0), &clock);
    const double before = millisecondsOn(clock);
    std::this_thread::sleep_for(watched);
    return (millisecondsOn(clock) - before) / 10 / watched.count();
}

double acceptance(int jobs, Bytes& peakMemory) {
    TwoSlots engine;
    engine.client.call(ConfigureRequest{.hostDrained = true}).orThrow();
    const double total = millisecondsOf([&] {
        engine.pitwall({"run", "--sweep", fmt::format("n=1..{}", jobs), "--", "/bin/true"});
    });
    const int pid = engine.client.call(StatusRequest{}).orThrow().pid.value_or(0);
    peakMemory = std::max(peakMemory,
                          kibibyteField(readFile(fmt::format("/proc/{}/status", pid)).orThrow(), "VmHWM").value_or(0));
    return total;
}

/// Half of the queue is a sweep and half is single jobs of mixed widths. Each event ends a job and queues another.
double microsecondsPerEvent(int queued) {
    constexpr int events = 5000;
    Rig rig(machineWith(8));
    std::vector<std::int64_t> running;
    const auto note = [&](const Numbers& started) { running.insert(running.end(), started.begin(), started.end()); };
    const auto submitOne = [&] { note(rig.submitGpus(1 + static_cast<int>(rig.lastJob % 3))); };
    note(rig.submit({.demand = {.devices = 1}}, std::vector<double>(static_cast<std::size_t>(queued / 2), 100)));
    while (rig.lastJob < queued)
        submitOne();
    return millisecondsOf([&] {
               for (int event = 0; event < events; event += 2) {
                   const std::int64_t job = running.front();
                   running.erase(running.begin());
                   note(rig.end(job));
                   submitOne();
               }
           }) *
           1000 / events;
}

void measureCalls() {
    compare(
        "900 jobs, a call each, per job, beside tsp", "ms", [] { return oneCallPerJob(900); }, taskSpoolerPerJob,
        "1.3×");
}

void measureSweep() {
    const auto ours = [] {
        TwoSlots engine;
        return sweep(engine);
    };
    compare("A sweep of 1,000, per job, beside tsp", "ms", ours, taskSpoolerPerJob, "0.6×");
    compare("The same, beside a loop that only spawns and waits", "ms", ours, bareLoopPerJob, "1.5×");
}

void measureListing() {
    constexpr int jobs = 20'000;
    TwoSlots engine("gpu:8");
    fillStore(engine, jobs, 1);
    awaitSummaries(engine);
    const TaskSpooler tsp(2, jobs);
    for (int job = 0; job < jobs; ++job)
        tsp.run({"-f", "/bin/true"});
    compare(
        "Listing 20,000 finished jobs, beside tsp", "ms",
        [&] { return millisecondsOf([&] { engine.pitwall({"jobs"}); }); },
        [&] { return millisecondsOf([&] { tsp.run({"-l"}); }); }, "0.5×");
}

void measureHandOver() {
    // After a run of over 100 ms, as after any real job, the next start waits for a sync.
    for (const int length : {10, 110}) {
        const auto ours = [=] { return handOver(length, onOneDevice); };
        compare(
            fmt::format("Between two jobs of {} ms on one device, beside tsp", length), "ms", ours,
            [=] { return handOver(length, inOneSlot); }, "2 ms");
        compare(
            "The same, beside a loop that only spawns and waits", "ms", ours,
            [=] { return handOver(length, inBareLoop); }, "2 ms");
    }
}

void measureFullStore() {
    TwoSlots full;
    fillStore(full, 1'000'000, 20);
    awaitSummaries(full);
    compare(
        "That sweep with 1,000,000 jobs stored, beside none", "ms", [&] { return sweep(full); },
        [] {
            TwoSlots engine;
            return sweep(engine);
        },
        "1.2×");
}

void measureLongQueue() {
    Bytes peak = 0;
    compare(
        "Accepting a sweep of 100,000, beside one of 1,000", "ms", [&] { return acceptance(100'000, peak); },
        [&] { return acceptance(1000, peak); }, "100×");
    report("The engine's peak memory with those 100,000", static_cast<double>(peak) / 1e6, "MB", "200 MB");
    compare(
        "A scheduling event with 100,000 queued, beside 1,000", "µs", [] { return microsecondsPerEvent(100'000); },
        [] { return microsecondsPerEvent(1000); }, "flat");
}

void measureIdle() {
    report("An idle engine with 8 simulated GPUs", idlePercent(), "% of a core", "near 0");
}

} // namespace

int main(int argc, char** argv) {
    // Nothing is deleted until the end, since ext4 is slow to create files just after many have gone.
    const std::string scratch = std::filesystem::temp_directory_path() / ("pitwall-" + randomToken().substr(0, 8));
    std::filesystem::create_directory(scratch);
    setenv("TMPDIR", scratch.c_str(), 1);
    const Status ran = tryCall([&] {
        for (const auto& [name, measure] : {std::pair("calls", &measureCalls),
                                            {"sweep", measureSweep},
                                            {"listing", measureListing},
                                            {"hand-over", measureHandOver},
                                            {"full-store", measureFullStore},
                                            {"long-queue", measureLongQueue},
                                            {"idle", measureIdle}}) {
            if (argc < 2 || std::string_view(argv[1]) == name)
                measure();
        }
        return Done{};
    });
    std::filesystem::remove_all(scratch);
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
