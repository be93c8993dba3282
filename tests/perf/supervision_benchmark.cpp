// Measures what it costs to watch jobs and cards, to kill jobs, and to find why one failed.

#include "core/process/process_table.h"
#include "core/protocol/submission_messages.h"
#include "core/targets/attempt_end.h"
#include "tests/perf/measure.h"
#include "tests/support/scratch_engine.h"
#include "tests/support/sysfs_tree.h"

#include <fcntl.h>

#include <thread>

using namespace pitwall;
using namespace pitwall::test;

namespace {

/// Returns once all of them run.
Selection startSleepers(ScratchEngine& engine, int count, HostAmounts limits) {
    const JobSpec spec{.lines = std::vector<std::string>(static_cast<std::size_t>(count), "sleep 600"),
                       .directory = "/",
                       .resources = {.requests = {.cpus = 0.001, .memoryBytes = mebibyte}, .limits = limits}};
    Selection ids =
        selectionOf(engine.client.call(SubmitRequest{randomToken(), {spec}, ownSubmitter()}).orThrow().jobs);
    while (std::ranges::count(engine.client.call(ShowRequest{ids}).orThrow().jobs, JobState::Running, &Job::state) <
           count)
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return ids;
}

void measureWatching() {
    ScratchEngine engine("");
    std::vector<int> supervisors;
    const JobList sleepers =
        engine.client.call(ShowRequest{startSleepers(engine, 20, {.memoryBytes = gibibyte})}).orThrow();
    for (const Job& job : sleepers.jobs)
        supervisors.push_back(readProcess(job.progress.pid.value()).value().parent);
    const auto millisecondsUsed = [&] {
        double total = 0;
        for (const int pid : supervisors)
            total += std::stod(readFile(fmt::format("/proc/{}/schedstat", pid)).orThrow()) / 1e6;
        return total;
    };
    const double before = millisecondsUsed();
    const double passed = millisecondsOf([] { std::this_thread::sleep_for(std::chrono::seconds(10)); });
    report("Watching 20 jobs with a memory limit", 100 * (millisecondsUsed() - before) / passed, "% of a core", "2 %");
}

/// The share of a core that an engine and its helpers take, recording once a second.
double samplingAmdCards(int count) {
    const std::string root = (std::filesystem::temp_directory_path() / ("pitwall-root-" + randomToken())).string();
    SysfsTree tree(root);
    for (int card = 1; card <= count; ++card) {
        tree.addAmd({card});
        tree.addKfdProcess(5'000'000 + card, card, gibibyte);
        for (const char* block : {"umc", "gfx", "sdma", "mmhub"})
            tree.write(fmt::format("{}/ras/{}_err_count", tree.card(card), block), "ue: 0\nce: 0");
    }
    setenv("PITWALL_SYSTEM_ROOT", root.c_str(), 1);
    ScratchEngine engine("");
    unsetenv("PITWALL_SYSTEM_ROOT");
    engine.client.call(ConfigureRequest{.recordAlways = true}).orThrow();
    const int pid = engine.client.call(StatusRequest{}).orThrow().pid.value();
    const auto millisecondsUsed = [pid] {
        ProcessTable all = descendantsOf(pid, readAllProcesses());
        all.push_back({pid});
        double total = 0;
        for (const ProcessInfo& process : all) {
            if (clockid_t clock = 0; clock_getcpuclockid(process.pid, &clock) == 0)
                total += millisecondsOn(clock);
        }
        return total;
    };
    const double before = millisecondsUsed();
    const double passed = millisecondsOf([] { std::this_thread::sleep_for(std::chrono::seconds(30)); });
    const double used = millisecondsUsed() - before;
    std::filesystem::remove_all(root);
    return 100 * used / passed;
}

double killing(int count) {
    ScratchEngine engine("");
    const Selection ids = startSleepers(engine, count, {});
    return millisecondsOf([&] {
        engine.client.call(ControlRequest::kill(ids, std::nullopt)).orThrow();
        engine.client.call(WaitRequest{ids}).orThrow();
    });
}

void measureCause() {
    ScratchEngine engine("");
    const std::string path = StatePaths::from(engine.environment).orThrow().root + "/large.log";
    for (const auto& [what, line] : std::map<std::string, std::string>{
             {"steps", "[rank3]: step 123456 loss 1.2345 lr 3.0e-4 tokens per second 123456 gradient norm 0.98\n"},
             {"bars", "\r 45%|████▌     | 4500/10000 [12:34<15:21,  5.97it/s, loss=1.23]"},
             {"long lines", std::string(4000, 'e') + " error: cuda memory\n"},
             {"tracebacks", "[rank1]:   File \"train.py\", line 9, in <module>\n[rank1]: KeyError: 'labels'\n"}}) {
        std::string block;
        while (std::ssize(block) < mebibyte)
            block += line;
        const Fd log = openFile(path, O_WRONLY | O_CREAT | O_TRUNC);
        for (Bytes written = 0; written < gibibyte; written += std::ssize(block))
            writeAll(log.get(), block);
        std::vector<double> times(7);
        std::ranges::generate(times, [&] {
            JobProgress progress{.exitCode = 1};
            return millisecondsOf([&] { explainExit(progress, path, {}); });
        });
        report("Finding the cause in 1 GiB of " + what, medianOf(times), "ms", "50 ms");
    }
}

} // namespace

int main() {
    const Status ran = tryCall([] {
        measureWatching();
        report("An engine that samples 8 AMD cards", samplingAmdCards(8), "% of a core", "0.5 %");
        report("The same with 80", samplingAmdCards(80), "% of a core", "ten times that");
        report("The same with none", samplingAmdCards(0), "% of a core", "none");
        compare(
            "Killing 400 running jobs, beside 40", "ms", [] { return killing(400); }, [] { return killing(40); },
            "15×");
        measureCause();
        return Done{};
    });
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
