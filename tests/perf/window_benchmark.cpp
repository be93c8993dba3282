// Measures the real window with a long history, beside an empty one. It needs a display.
// Two arguments give the numbers of jobs and GPUs.

#include "core/protocol/submission_messages.h"
#include "tests/perf/filled_store.h"
#include "tests/perf/probed.h"

using namespace pitwall;
using namespace pitwall::test;

namespace {

void measure(int storedJobs, int devices) {
    fmt::print("With {} jobs and {} GPUs:\n", storedJobs, devices);
    ScratchEngine engine(fmt::format("gpu:{}", devices));
    fillStore(engine, storedJobs, 1);
    report("Summarising them, as once after an upgrade", millisecondsOf([&] { awaitSummaries(engine); }) / 1000, "s",
           "none");
    engine.stop();
    const Environment& environment = engine.environment;
    compare(
        "Start to first useful paint, beside an empty window", "ms",
        [&] { return probe("pitwall-window", environment).at("painted"); },
        [&] { return probe("empty-window", environment).at("painted"); }, "3×");

    // Running jobs' folders are searched for TensorBoard files, and "/" is no project's.
    const JobSpec busy{.command = {"sleep", "600"}, .directory = engine.folder, .resources = {.gpus = 8}};
    engine.client
        .call(SubmitRequest{randomToken(), std::vector(static_cast<std::size_t>(devices / 8), busy), ownSubmitter()})
        .orThrow();
    // The window then embeds the engine, whose cost counts too.
    engine.stop();
    const Figures figures = probe("pitwall-window", environment, std::to_string(storedJobs));
    report("Peak memory until it has been scrolled through", figures.at("scrolled-memory"), "MB", "90 MB");
    report("Peak memory", figures.at("memory"), "MB", "90 MB");
    report("Peak memory of the empty window", probe("empty-window", environment).at("memory"), "MB", "none");
    const char* soon = storedJobs > 100'000 ? "2 s" : "0.3 s";
    report("Until all the jobs are listed", figures.at("loaded"), "ms", soon);
    report("The slowest sort", figures.at("sorted"), "ms", soon);
    report("The slowest filter", figures.at("filtered"), "ms", soon);
    for (const char* step : {"loading", "scroll", "sort", "filter", "select"})
        report(fmt::format("Longest stall: {}", step), figures.at(step), "ms", "50 ms");
    for (const char* page : {"pageOverview", "pageJobs", "pageHealth"})
        report(fmt::format("Showing {}", page + 4), figures.at(page), "% of a core", "3 %");
    report("Minimised", figures.at("minimised"), "% of a core", "near 0");
}

} // namespace

int main(int argc, char** argv) {
    const Status ran = tryCall([&] {
        if (argc > 2)
            return measure(std::stoi(argv[1]), std::stoi(argv[2])), Done{};
        for (const auto& [jobs, devices] : {std::pair(100'000, 256), {1'000'000, 256}, {1'000'000, 8}})
            measure(jobs, devices);
        return Done{};
    });
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
