#include "core/health/request_advice.h"

#include <cmath>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr double adviceHeadroom = 1.25;

Duration roundedTimeLimit(Duration runTime) {
    const Duration wanted = fromSeconds(toSeconds(runTime) * adviceHeadroom);
    const Duration unit = wanted < 1h ? Duration(5min) : wanted < 6h ? Duration(30min) : Duration(1h);
    return (wanted / unit + 1) * unit;
}

} // namespace

std::vector<std::string> suggestOptions(const Job& job, int nodes) {
    const auto runTime = job.state == JobState::Succeeded ? job.elapsed({}) : std::nullopt;
    // A last attempt may have gone on from a checkpoint, and so says little of a whole run.
    if (!runTime || job.progress.attempt > 1)
        return {};
    const JobUsage usage = job.progress.usage.value_or(JobUsage());
    const bool wasWatched = usage.observed >= std::max<Duration>(3s, *runTime * 3 / 4);
    // A cluster's accounting covers the whole run.
    const bool knowsHost = wasWatched || (job.idOnTarget && usage.meanCpus && *runTime >= 1min);
    const HostAmounts& asked = job.resources.requests;

    std::vector<std::string> options;
    if (wasWatched && usage.busyDevices && !usage.sharedCard && nodes <= 1 &&
        std::ssize(*usage.busyDevices) < job.resources.gpus)
        options.push_back(fmt::format("--gpus {}", usage.busyDevices->size()));
    if (const double cpus = std::floor(usage.meanCpus.value_or(0) * adviceHeadroom) + 1;
        knowsHost && usage.meanCpus && asked.cpus >= 2 * cpus)
        options.push_back(fmt::format("--cpu {:g}", cpus));
    if (const Bytes memory =
            (std::llround(static_cast<double>(usage.peakMemoryBytes.value_or(0)) * adviceHeadroom) / gibibyte + 1) *
            gibibyte;
        knowsHost && usage.peakMemoryBytes && asked.memoryBytes >= memory * 3 / 2)
        options.push_back("--mem " + bytesText(memory));
    if (job.timeLimit >= roundedTimeLimit(*runTime) * 2)
        options.push_back("--time " + durationText(roundedTimeLimit(*runTime)));
    return options;
}

} // namespace pitwall
