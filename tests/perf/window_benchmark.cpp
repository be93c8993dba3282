// Measures the real window with 256 devices and 100,000 jobs, beside an empty one. It needs a display.

#include "core/protocol/submission_messages.h"
#include "core/system/spawn.h"
#include "tests/perf/filled_store.h"
#include "tests/perf/measure.h"

#include <fcntl.h>
#include <sstream>

using namespace pitwall;
using namespace pitwall::test;

namespace {

constexpr int storedJobs = 100'000;

using Figures = std::map<std::string, double>;

/// Runs the program with tests/perf/probe.cpp in it. "painted" is counted from its start.
Figures probe(const std::string& program, const Environment& environment, int jobsToTour = 0) {
    const Environment plugIn{"QT_PLUGIN_PATH=" + siblingProgram("../tests/plugins"),
                             fmt::format("QT_QPA_GENERIC_PLUGINS=probe:{}", jobsToTour)};
    const Fd quiet = openFile("/dev/null", O_WRONLY);
    const double start = millisecondsOn(CLOCK_MONOTONIC);
    const ProgramOutput output =
        runToEnd(
            {.program = siblingProgram(program), .environment = overlaid(environment, plugIn), .errors = quiet.get()},
            std::chrono::minutes(5), {})
            .orThrow();
    if (output.exitCode != 0)
        throw ErrorException(failure(program + " failed"));
    Figures figures;
    std::istringstream lines(output.text);
    for (std::string name; lines >> name;)
        lines >> figures[name];
    figures.at("painted") -= start;
    return figures;
}

void measure() {
    ScratchEngine engine("gpu:256");
    fillStore(engine, storedJobs, 1);
    const Environment& environment = engine.environment;
    compare(
        "Start to first useful paint, beside an empty window", "ms",
        [&] { return probe("pitwall-window", environment).at("painted"); },
        [&] { return probe("empty-window", environment).at("painted"); }, "3×");

    const JobSpec busy{.command = {"sleep", "600"}, .directory = "/", .resources = {.gpus = 8}};
    engine.client.call(SubmitRequest{randomToken(), std::vector(32, busy), ownSubmitter()}).orThrow();
    // The window then embeds the engine, whose cost counts too.
    engine.client.call(StopRequest{}).orThrow();
    engine.client.forgetEndedConnection();
    const Figures figures = probe("pitwall-window", environment, storedJobs);
    report("Peak memory", figures.at("memory"), "MB", "150 MB");
    report("Peak memory of the empty window", probe("empty-window", environment).at("memory"), "MB", "none");
    report("Until all the jobs are listed", figures.at("loaded"), "ms", "none");
    for (const char* step : {"loading", "scroll", "sort", "filter"})
        report(fmt::format("Longest stall: {}", step), figures.at(step), "ms", "50 ms");
    for (const char* page : {"pageOverview", "pageJobs", "pageHealth"})
        report(fmt::format("Showing {}", page + 4), figures.at(page), "% of a core", "3 %");
    report("Minimised", figures.at("minimised"), "% of a core", "near 0");
}

} // namespace

int main() {
    const Status ran = tryCall([] { return measure(), Done{}; });
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
