// Measures what it costs to read training logs and event files, to show results, and to freeze code. The window needs
// a display, and the comparison with TensorBoard the environment that tests/run --trainers installs.

#include "core/client/run_metrics.h"
#include "core/process/process_table.h"
#include "core/protocol/metric_messages.h"
#include "core/protocol/submission_messages.h"
#include "tests/perf/probed.h"
#include "tests/support/event_writer.h"
#include "tests/support/scratch_engine.h"

#include <cmath>
#include <random>
#include <thread>

using namespace pitwall;
using namespace pitwall::test;

namespace {

using LineMaker = std::function<std::string(std::int64_t step, double loss)>;

void writeSteps(const std::string& path, std::int64_t steps, const LineMaker& line) {
    std::filesystem::create_directories(parentDirectory(path));
    const Fd file = openFile(path, O_WRONLY | O_CREAT | O_TRUNC);
    std::mt19937 random(static_cast<unsigned>(stableHash(path)));
    const double floor = std::uniform_real_distribution(0.1, 1.0)(random);
    std::string block;
    for (std::int64_t step = 1; step <= steps; ++step) {
        block += line(step, floor + 300 / (100 + std::pow(static_cast<double>(step), 0.7)) +
                                std::uniform_real_distribution(0.0, 0.1)(random));
        if (std::ssize(block) > mebibyte || step == steps)
            writeAll(file.get(), std::exchange(block, {}));
    }
}

Selection run(ScratchEngine& engine, JobSpec spec, bool waits = true) {
    spec.directory = spec.directory.empty() ? engine.folder : spec.directory;
    Selection ids =
        selectionOf(engine.client.call(SubmitRequest{randomToken(), {spec}, ownSubmitter()}).orThrow().jobs);
    if (waits)
        engine.client.call(WaitRequest{ids}).orThrow();
    return ids;
}

/// Jobs that have finished, and whose logs are still to be written.
Selection emptyJobs(ScratchEngine& engine, int count) {
    JobSpec spec{.command = {"true"}, .parameters = {{"n"}}};
    for (int number = 0; number < count; ++number)
        spec.parameters.front().values.push_back(std::to_string(number));
    Selection ids = run(engine, spec);
    engine.client.call(ShowRequest{{ids.front(), ids.back(), ids.back()}}).orThrow();
    return ids;
}

std::string logOf(const ScratchEngine& engine, const std::string& id) {
    return engine.client.paths().jobLog(parseJobId(id).value());
}

void shell(const std::string& folder, const std::string& script) {
    const auto ran =
        runToEnd({"/bin/sh", {"sh", "-ec", script}, ownEnvironment(), folder}, std::chrono::minutes(10)).orThrow();
    if (ran.exitCode != 0)
        throw ErrorException(failure(ran.text));
}

std::string stepLine(std::int64_t step, double loss) {
    return fmt::format("2026-03-02 10:15:07 | INFO | step {} | loss {:.4f} | lr 3.0e-04 | tokens/s 123456\n", step,
                       loss);
}

void measureLogs() {
    const std::map<std::string, LineMaker> kinds{
        {"bars",
         [](std::int64_t step, double loss) {
             return fmt::format("\rtrain:  45%|████▌     | {}/10000000 [12:34<15:21,  5.97it/s, loss={:.3}, lr=0.01]",
                                step, loss);
         }},
        {"step lines", stepLine},
        {"JSON lines",
         [](std::int64_t step, double loss) {
             return fmt::format("{{\"step\": {}, \"train/loss\": {}, \"lr\": 0.0003, \"grad_norm\": {}}}\n", step, loss,
                                loss / 3);
         }},
        {"other text", [](std::int64_t step, double) {
             return fmt::format(
                 "2026-03-02 10:15:07 WARNING loader.py:88 skipped shard {} of /data/train because it is empty\n",
                 step);
         }}};
    for (const auto& [kind, line] : kinds) {
        for (const std::int64_t steps : {1'000'000, 10'000'000}) {
            ScratchEngine engine;
            const Selection ids = emptyJobs(engine, 2);
            writeSteps(logOf(engine, ids.front()), steps, line);
            const auto megabytes = static_cast<double>(std::filesystem::file_size(logOf(engine, ids.front()))) / 1e6;
            const double time =
                millisecondsOf([&] { engine.client.call(ReadMetricsRequest{{ids.front()}}).orThrow(); });
            const int pid = engine.client.call(StatusRequest{}).orThrow().pid.value();
            report(fmt::format("Reading and storing {:.0f} MB of {}", megabytes, kind), 1000 * megabytes / time, "MB/s",
                   "100 MB/s");
            report("  the engine's peak memory",
                   static_cast<double>(
                       kibibyteField(readFile(fmt::format("/proc/{}/status", pid)).orThrow(), "VmHWM").value()) /
                       1e6,
                   "MB", "constant");
        }
    }
}

void measureBars() {
    ScratchEngine engine;
    const std::string script = R"sh(exec 3<> <(:); for ((i = 1; ; ++i)); do
        printf '\rtrain: 5%%|# | %d/99999 [00:10<15:21, 10.0it/s, loss=1.%d, lr=0.01]' $i $RANDOM; read -rt 0.1 -u 3; done)sh";
    run(engine, {.lines = std::vector(64, script), .resources = {.requests = {.cpus = 0.001}}}, false);
    clockid_t clock = 0;
    clock_getcpuclockid(engine.client.call(StatusRequest{}).orThrow().pid.value(), &clock);
    std::this_thread::sleep_for(std::chrono::seconds(5));
    const double before = millisecondsOn(clock);
    const double passed = millisecondsOf([] { std::this_thread::sleep_for(std::chrono::seconds(40)); });
    report("The engine, with 64 jobs that redraw 10 times a second", 100 * (millisecondsOn(clock) - before) / passed,
           "% of a core", "3 %");
}

void measureEvents() {
    ScratchEngine engine;
    writeSteps(engine.folder + "/runs/events.out.tfevents.1", 1'000'000, [](std::int64_t step, double loss) {
        return scalarRecord("train/loss", step, static_cast<float>(loss));
    });
    std::vector<double> ours(5);
    std::ranges::generate(ours, [&] {
        return millisecondsOf([&] {
            engine.client.call(ReadMetricsRequest{run(engine, {.command = {"true"}, .eventsDirectory = "runs"})})
                .orThrow();
        });
    });
    report("Loading and storing 1,000,000 scalars", medianOf(ours), "ms", "none");
    const std::string python = siblingProgram("../../trainers/bin/python");
    if (!exists(python))
        return;
    shell(engine.folder, python + R"( -c 'import time
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
start = time.time()
assert len(EventAccumulator("runs", {"scalars": 0}).Reload().Scalars("train/loss")) == 1000000
print(1000 * (time.time() - start))' >time)");
    report("TensorBoard's Python reader, beside that",
           std::stod(readFile(engine.folder + "/time").orThrow()) / medianOf(ours), "×", "20×");
}

void measureResults() {
    ScratchEngine engine;
    const Selection ids = emptyJobs(engine, 200);
    for (const std::string& id : ids)
        writeSteps(logOf(engine, id), 100'000, [](std::int64_t step, double loss) {
            return fmt::format("step {} loss {:.4f} acc {:.4f}\n", step, loss, 1 - loss / 4);
        });
    fetchResults(engine.client, ids).orThrow();
    engine.stop();
    const Figures figures = probe("pitwall-window", engine.environment, "results");
    report("Results of 200 runs of 100,000 points: until drawn", figures.at("drawn"), "ms", "1000 ms");
    report("  the longest stall in opening and using it", figures.at("stall"), "ms", "50 ms");
}

void measureFreezing() {
    ScratchEngine engine;
    const std::string tree = engine.folder + "/project/code";
    for (int file = 0; file < 5000; ++file)
        writeSteps(fmt::format("{}/{}/{}.py", tree, file / 50, file), 50, stepLine);
    shell(tree,
          "git init -q; git add .; git -c user.name=a -c user.email=a@localhost commit -qm a; sleep 1; git status");
    const auto freezing = [&] {
        return millisecondsOf(
            [&] { run(engine, {.command = {"true"}, .directory = tree, .held = true, .freezes = true}, false); });
    };
    report("Freezing 5,000 files", freezing(), "ms", "none");
    compare(
        "Freezing them again, beside git status", "ms", freezing,
        [&] { return millisecondsOf([&] { shell(tree, "exec git status"); }); }, "2× and 50 ms");
}

} // namespace

int main(int count, char** arguments) {
    const Status ran = tryCall([&] {
        for (const auto& [name, measure] : {std::pair("logs", &measureLogs),
                                            {"bars", &measureBars},
                                            {"events", &measureEvents},
                                            {"freezing", &measureFreezing},
                                            {"results", &measureResults}}) {
            if (count == 1 || std::string_view(arguments[1]) == name)
                measure();
        }
        return Done{};
    });
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
