// Measures the real window with 256 devices and 100,000 jobs, beside an empty one. It needs a display.

#include "core/protocol/submission_messages.h"
#include "tests/perf/filled_store.h"
#include "tests/perf/probed.h"

using namespace pitwall;
using namespace pitwall::test;

namespace {

constexpr int storedJobs = 100'000;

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
    engine.stop();
    const Figures figures = probe("pitwall-window", environment, std::to_string(storedJobs));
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
