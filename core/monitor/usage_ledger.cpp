#include "core/monitor/usage_ledger.h"

#include "core/devices/host/host_sampler.h"
#include "core/model/sweep.h"
#include "core/store/journal.h"

#include <unistd.h>

namespace pitwall {
namespace {

/// The first process of each.
std::map<std::string, const DeviceProcess*> outsidersOn(const Device& card) {
    std::map<std::string, const DeviceProcess*> byOwner;
    for (const DeviceProcess& process : card.readings.knownProcesses()) {
        // Inside a container a process with no name may be the job's own.
        if (process.compute && !process.job && (process.name || card.jobs.empty()))
            byOwner.try_emplace(process.owner.value_or(""), &process);
    }
    return byOwner;
}

} // namespace

std::optional<UsageEntry> usageEntryOf(const JobRecord& job, const JobProgress& progress, JobState state) {
    if (!progress.startedAt)
        return std::nullopt;
    const JobSpec& spec = job.batch->spec;
    const Handover handover = job.detail().handover.value_or(Handover());
    // A cluster may have been asked for its cards in its own words.
    const int gpus =
        spec.resources.gpus == 0 && spec.resources.tpus == 0 && handover.id
            ? static_cast<int>(progress.devices.size())
            : spec.resources.gpus * std::max({1, spec.cluster.nodes, static_cast<int>(progress.nodes.size())});
    if (gpus == 0)
        return std::nullopt;
    const bool isEndUnseen = state == JobState::Lost || (isFinished(state) && !progress.finishedAt);
    return UsageEntry{.key = handover.id ? usageKeyOf(spec.targetName(), *handover.id) : numberOf(job.id),
                      .from = *progress.startedAt,
                      .to = isEndUnseen ? *progress.startedAt + progress.usage.value_or(JobUsage()).observed
                                        : progress.finishedAt.value_or(wallClock()),
                      .gpus = gpus,
                      .target = spec.targetName(),
                      .user = handover.billing.owner.value_or(""),
                      .account = handover.billing.account.value_or(spec.cluster.account.value_or("")),
                      .name = job.batch->sweep() ? batchName(spec) : SweepPoint(spec, job.position).name(),
                      .isOpenEnded = isEndUnseen};
}

UsageLedger::UsageLedger(EventLoop& loop, std::string path)
    : m_user(userName(geteuid())), m_lane(loop, std::move(path)) {}

void UsageLedger::see(UsageEntry entry) {
    const std::tuple key(entry.key, entry.from, entry.part);
    m_entries.insert_or_assign(key, std::move(entry));
}

void UsageLedger::meter(std::int64_t key, const CardSample& sample, const Device* card) {
    if (sample.covers <= Duration() || !sample.utilizationPercent)
        return;
    const double seconds = toSeconds(sample.covers);
    UsageReading& read = m_readings[{key, sample.time.time_since_epoch() / std::chrono::hours(1)}];
    read.from = std::min(read.from, sample.time - sample.covers);
    read.to = std::max(read.to, sample.time);
    read.observedGpuSeconds += seconds;
    read.idleGpuSeconds += sample.utilizationPercent == 0.0 ? seconds : 0;
    // The power of a slice or a partition is that of its whole card.
    if (card && (card->slice || card->partition))
        return;
    const std::size_t sharers = card ? card->jobs.size() + outsidersOn(*card).size() : 1;
    read.joules += sample.powerWatts.value_or(0) * seconds / static_cast<double>(std::max<std::size_t>(sharers, 1));
}

void UsageLedger::meterProcesses(const Device& card, TimePoint time, Duration covers) {
    for (const auto& [owner, process] : outsidersOn(card)) {
        UsageEntry& entry = m_processes[{card.id, owner}];
        const std::int64_t key =
            usageKeyOf(card.target, fmt::format("pid {} {}", process->pid, process->startTicks.value_or(0)));
        // It has been there without a break if the last look saw it too.
        if (entry.key == key && time - entry.to <= covers * 3 / 2)
            meter(key, CardSample::of(card, time, time - entry.to), &card);
        else
            entry = {.key = key,
                     .from = time,
                     .gpus = 1,
                     .target = card.target,
                     .user = owner,
                     .name = process->name.value_or(""),
                     .part = static_cast<std::int64_t>(stableHash(card.id) >> 40)};
        entry.to = time;
        see(entry);
    }
}

bool UsageLedger::pushGathered() {
    if (m_entries.empty() && m_readings.empty())
        return false;
    std::vector<UsageEntry> entries;
    for (auto& [key, entry] : std::exchange(m_entries, {}))
        entries.push_back(std::move(entry));
    m_lane.push([entries = std::move(entries), readings = std::exchange(m_readings, {})](UsageStore& store) {
        store.add(entries, readings);
    });
    return true;
}

void UsageLedger::save() {
    if (m_lane.backlog() == 0 && pushGathered())
        m_lane.ask([](UsageStore&) {}, [](const Status&) {});
}

void UsageLedger::finish() {
    pushGathered();
    m_lane.finish();
}

} // namespace pitwall
