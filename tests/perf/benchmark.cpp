// Measures the queue beside task-spooler, and against itself at two sizes.

#include "core/process/process_table.h"
#include "core/system/spawn.h"
#include "tests/perf/measure.h"
#include "tests/support/scheduler_rig.h"
#include "tests/support/scratch_engine.h"

#include <fmt/format.h>

#include <sys/wait.h>

#include <algorithm>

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
    TwoSlots() {
        keepsFolder = true;
        client.call(ConfigureRequest{.cpus = "2"}).orThrow();
    }

    void pitwall(std::vector<std::string> arguments) const { execute(environment, m_program, std::move(arguments)); }

    void requireAllSucceeded(int jobs) {
        const auto all = client.call(ListRequest{}).orThrow().jobs;
        if (std::ranges::count(all, JobState::Succeeded, &Job::state) != jobs)
            throw ErrorException(failure("not every job succeeded"));
    }

private:
    std::string m_program = siblingProgram("pitwall");
};

double taskSpooler(int jobs) {
    const std::string tsp = findProgram("tsp", ownEnvironment(), "/").orThrow();
    const std::string folder = std::filesystem::temp_directory_path() / ("tsp-" + randomToken());
    makePrivateDirectory(folder).orThrow();
    const Environment environment = overlaid(ownEnvironment(), {"TMPDIR=" + folder, "TS_SOCKET=" + folder + "/socket"});
    execute(environment, tsp, {"-S", "2"});
    const double total = millisecondsOf([&] {
        for (int job = 0; job < jobs; ++job)
            execute(environment, tsp, {"/bin/true"});
        execute(environment, tsp, {"-w"});
    });
    execute(environment, tsp, {"-K"});

    return total / jobs;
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

double sweep(int jobs) {
    TwoSlots engine;
    const double total = millisecondsOf([&] {
        engine.pitwall({"run", "--wait", "--sweep", fmt::format("n=1..{}", jobs), "--", "/bin/true"});
    });
    engine.requireAllSucceeded(jobs);
    return total / jobs;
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

} // namespace

int main() {
    // Nothing is deleted until the end, since ext4 is slow to create files just after many have gone.
    const std::string scratch = std::filesystem::temp_directory_path() / ("pitwall-" + randomToken().substr(0, 8));
    std::filesystem::create_directory(scratch);
    setenv("TMPDIR", scratch.c_str(), 1);
    const Status ran = attempt([] {
        compare(
            "900 jobs, a call each, per job, beside tsp", "ms", [] { return oneCallPerJob(900); },
            [] { return taskSpooler(900); }, "1.5×");
        // tsp takes fewer than 1,000 jobs, so it is measured with 900 here too.
        compare(
            "A sweep of 1,000, per job, beside tsp", "ms", [] { return sweep(1000); }, [] { return taskSpooler(900); },
            "0.6×");
        Bytes peak = 0;
        compare(
            "Accepting a sweep of 100,000, beside one of 1,000", "ms", [&] { return acceptance(100'000, peak); },
            [&] { return acceptance(1000, peak); }, "100×");
        fmt::print("{:56} {:8.0f} MB  (target: 200 MB)\n", "The engine's peak memory with those 100,000",
                   static_cast<double>(peak) / 1e6);
        compare(
            "A scheduling event with 100,000 queued, beside 1,000", "µs", [] { return microsecondsPerEvent(100'000); },
            [] { return microsecondsPerEvent(1000); }, "flat");
        return Done{};
    });
    std::filesystem::remove_all(scratch);
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
