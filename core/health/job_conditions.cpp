#include "core/health/job_conditions.h"
#include <algorithm>
#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr double spinningPercent = 90;
// A card that waits in a collective keeps a kernel running but draws little more than when idle.
constexpr double workingShareOfPower = 0.3;

bool isIdle(const Device& card) {
    return card.readings.utilizationPercent == 0.0;
}

bool isSpinning(const Device& card) {
    const Readings& readings = card.readings;
    // AMD's load can stay at 100 under a context that is idle.
    return card.vendor != Vendor::Amd && card.jobs.size() == 1 && readings.utilizationPercent >= spinningPercent &&
           readings.powerWatts && readings.powerLimitWatts &&
           *readings.powerWatts < workingShareOfPower * *readings.powerLimitWatts;
}

std::optional<Bytes> memoryOf(JobId job, const Device& card) {
    std::optional<Bytes> total;
    for (const DeviceProcess& process : card.readings.knownProcesses()) {
        if (process.job == job && process.memoryBytes)
            total = total.value_or(0) + *process.memoryBytes;
    }
    return total;
}

/// Nothing unless every card has the reading.
std::optional<double> sumOf(const std::vector<Device>& cards, std::optional<double> Readings::*reading) {
    double sum = 0;
    for (const Device& card : cards) {
        if (!(card.readings.*reading))
            return std::nullopt;
        sum += *(card.readings.*reading);
    }
    return cards.empty() ? std::nullopt : std::optional(sum);
}

} // namespace

std::vector<Condition> jobConditions(const std::vector<Device>& cards, Duration logSilence, Duration patience) {
    const Duration calmTime = std::min<Duration>(patience, std::chrono::seconds(30));
    const auto spinning = std::ranges::find_if(cards, isSpinning);
    // The rank that the others wait for may show no load at all, or no reading.
    const bool noneWorks = std::ranges::all_of(
        cards, [](const Device& card) { return isSpinning(card) || isIdle(card) || card.health == Health::Faulty; });
    if (spinning != cards.end() && noneWorks) {
        // The silence is part of the condition, so that each line of output starts the wait afresh.
        if (logSilence < patience / 2)
            return {};
        return {{"suspected_hang", Severity::Warning,
                 fmt::format("may be hung: {} shows {} at only {}, and its log is silent", spinning->label(),
                             spinning->readings.utilizationText(), spinning->readings.powerText()),
                 "Ranks that wait for a failed peer look like this. See where it is with py-spy dump, or kill it.",
                 patience / 2, calmTime}};
    }
    std::vector<std::string> idle;
    Duration wait = patience;
    for (const Device& card : cards) {
        if (isIdle(card))
            idle.push_back(card.id);
        // A cluster's readings also tell of the time in which no engine watched.
        if (card.source && card.idleSince && card.sampledAt >= *card.idleSince + patience)
            wait = {};
    }
    if (idle.empty())
        return {};
    return {{"gpu_idle", Severity::Warning,
             fmt::format("holds {}{} but has not used {} for {}", cards.front().isGpu() ? "GPU " : "",
                         deviceNumbers(idle, cards), idle.size() == 1 ? "it" : "them", formatDuration(patience)),
             "Check that it uses every card that it asks for, and that it is not stuck on its input.", wait, calmTime}};
}

CardUse useOf(const std::vector<Device>& cards) {
    const auto works = [](const Device& card) { return card.readings.utilizationPercent > 0 && !isSpinning(card); };
    if (cards.empty() || cards.front().simulated)
        return CardUse::Unknown;
    return std::ranges::all_of(cards, isIdle)       ? CardUse::Idle
           : std::ranges::any_of(cards, works)      ? CardUse::Working
           : std::ranges::any_of(cards, isSpinning) ? CardUse::Spinning
                                                    : CardUse::Unknown;
}

void addToUsage(JobUsage& usage, JobId job, const std::vector<Device>& cards, std::optional<Bytes> residentBytes,
                Duration interval) {
    usage.peakMemoryBytes = std::max(usage.peakMemoryBytes, residentBytes);
    for (const Device& card : cards) {
        usage.peakGpuMemoryBytes = std::max(usage.peakGpuMemoryBytes, memoryOf(job, card));
        if (const auto load = card.readings.utilizationPercent)
            addLoadToUsage(usage, card.id, *load);
        // Inside a container a process with no name may be the job's own.
        usage.sharedCard |= card.jobs.size() > 1 || card.partition ||
                            std::ranges::any_of(card.readings.knownProcesses(), [](const DeviceProcess& process) {
                                return process.isForeign() && (process.ignored || process.name);
                            });
    }
    const auto load = sumOf(cards, &Readings::utilizationPercent);
    const auto power = sumOf(cards, &Readings::powerWatts);
    // Time in which a reading that the cards normally give was missing is left out, not counted as zero.
    if ((usage.meanUtilizationPercent && !load) || (usage.energyJoules && !power) || interval <= Duration(0))
        return;
    usage.observed += interval;
    if (load) {
        const double now = *load / static_cast<double>(cards.size());
        const double mean = usage.meanUtilizationPercent.value_or(now);
        usage.meanUtilizationPercent = mean + (now - mean) * toSeconds(interval) / toSeconds(usage.observed);
    }
    if (power)
        usage.energyJoules = usage.energyJoules.value_or(0) + *power * toSeconds(interval);
    if (usage.sharedCard)
        usage.meanUtilizationPercent = usage.energyJoules = std::nullopt;
}

void addCpusToUsage(JobUsage& usage, double cpus, Duration interval) {
    const double mean = usage.meanCpus.value_or(cpus);
    if (interval > Duration())
        usage.meanCpus = mean + (cpus - mean) * toSeconds(interval) / toSeconds(std::max(usage.observed, interval));
}

void addLoadToUsage(JobUsage& usage, const std::string& card, double utilizationPercent) {
    auto& busy = usage.busyDevices ? *usage.busyDevices : usage.busyDevices.emplace();
    if (const auto place = std::ranges::lower_bound(busy, card);
        utilizationPercent > 0 && (place == busy.end() || *place != card))
        busy.insert(place, card);
}

std::optional<Bytes> suggestGpuMemory(const Job& job, std::optional<Bytes> cardMemory) {
    const auto& usage = job.progress.usage;
    // The peak of a job that ran out of memory says only that it needs more.
    if (!isFinished(job.state) || job.resources.gpus == 0 || !usage || !usage->peakGpuMemoryBytes ||
        job.progress.causeKind == CauseKind::GpuOutOfMemory)
        return std::nullopt;
    const Bytes suggestion = (*usage->peakGpuMemoryBytes / 100 * 115 / gibibyte + 1) * gibibyte;
    const bool pointless =
        suggestion == job.resources.gpuMemoryBytes || (cardMemory && suggestion > *cardMemory / 10 * 9);
    return pointless ? std::nullopt : std::optional(suggestion);
}

} // namespace pitwall
