#include "core/targets/cluster/cluster_readings.h"

#include "core/base/json.h"
#include "core/health/device_conditions.h"
#include "core/health/job_conditions.h"
#include "core/health/xids.h"
#include "core/monitor/health_monitor.h"
#include "core/monitor/usage_ledger.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration readingSaveInterval = 5min;
constexpr std::size_t mostIncidents = 8;

} // namespace

ClusterReadings::ClusterReadings(const BackendContext& context, TargetSnapshot& snapshot, RemoteJobs& jobs,
                                 Task onReady)
    : m_context(context), m_snapshot(snapshot), m_jobs(jobs), m_nextSave(steadyClock() + readingSaveInterval),
      m_expiry(context.loop) {
    context.readings.ask(
        [name = target().name](ReadingStore& store) {
            return decode<ReadingBookmark>(store.bookmarkOf(name)).valueOr({});
        },
        [this, self = std::weak_ptr(m_self), onReady = std::move(onReady)](Result<ReadingBookmark> bookmark) {
            if (self.expired())
                return;
            if (bookmark)
                m_bookmark = std::move(*bookmark);
            else
                m_storeProblem = bookmark.error().message;
            m_isReady = true;
            onReady();
        });
}

void ClusterReadings::save() {
    if (!m_isReady)
        return;
    m_nextSave = steadyClock() + readingSaveInterval;
    m_cards.forgetBefore(wallClock() - 1h);
    std::erase_if(m_bookmark.idle,
                  [](const auto& entry) { return entry.second.to < wallClock() - std::chrono::days(7); });
    m_context.readings.push([name = target().name, bookmark = m_bookmark](ReadingStore& store) {
        store.save(name, encode(bookmark), wallClock());
    });
    m_context.readings.ask([](ReadingStore&) {},
                           [this, self = std::weak_ptr(m_self)](const Status& saved) {
                               if (!self.expired())
                                   m_storeProblem = saved ? std::nullopt : std::optional(saved.error().message);
                           });
}

const Device* ClusterReadings::find(const std::string& device) const {
    const auto found = m_places.find(device);
    return found == m_places.end() ? nullptr : &m_snapshot.devices[found->second];
}

/// It has no tally if the job is not known.
ClusterReadings::Holder ClusterReadings::holderOf(JobId job) {
    std::optional<std::string> id;
    std::optional<TimePoint> start;
    if (const JobRecord* own = m_context.journal.live(job); own && own->detail().handover) {
        id = own->detail().handover->id;
        start = own->detail().progress.startedAt;
        if (const Job* outcome = m_jobs.outcomeOf(job); outcome && !start)
            start = outcome->progress.startedAt;
    } else if (const auto other = m_snapshot.jobs.find(job); other != m_snapshot.jobs.end()) {
        id = other->second.idOnTarget;
        start = other->second.progress.startedAt;
    }
    if (!id)
        return {job};
    JobTally& tally = m_bookmark.jobs[*id];
    if (tally.startedAt != start)
        tally = {std::move(tally.offsets), tally.isSampled, tally.isWatched, start};
    return {job, &tally, usageKeyOf(target().name, *id)};
}

void ClusterReadings::credit(const Holder& holder, const CardSample& sample, const Device* card) {
    if (!holder.tally || !holder.tally->startedAt || sample.time < *holder.tally->startedAt)
        return;
    CardSample within = sample;
    within.covers = std::min(sample.covers, sample.time - *holder.tally->startedAt);
    m_context.usage.meter(holder.key, within, card);
    addToTally(*holder.tally, within, card && card->jobs.size() > 1);
    if (sample.fault)
        noteIncident(*holder.tally, sample, conditionOf(Device(), *sample.fault, {}));
}

bool ClusterReadings::isMisplaced(const std::string& device) const {
    return m_unplaced.contains(device) && target().prometheus && m_bookmark.prometheusUntil > wallClock() - 5min;
}

void ClusterReadings::record(std::vector<CardSample> samples, std::optional<JobId> job) {
    Holder holder;
    for (const CardSample& sample : samples) {
        const Device* card = find(sample.device);
        if (!job || !isMisplaced(sample.device))
            followIdleness(m_bookmark.idle, sample);
        if (!job && (!card || m_unplaced.contains(sample.device)))
            continue;
        for (const JobId each : job ? std::span<const JobId>(&*job, 1) : std::span(card->jobs)) {
            holder = holder.job == each ? holder : holderOf(each);
            // A sampler's file may be of an earlier attempt too, which counts in the ledger alone.
            if (job && holder.tally && (!holder.tally->startedAt || sample.time < holder.tally->startedAt))
                m_context.usage.meter(holder.key, sample, card);
            else if (job || (holder.tally && !holder.tally->isSampled))
                credit(holder, sample, card);
        }
    }
    if (job)
        std::erase_if(samples, [this](const CardSample& sample) { return isMisplaced(sample.device); });
    if (!m_snapshot.keepsHistory && !samples.empty())
        m_context.readings.push([samples = std::move(samples)](ReadingStore& store) { store.add(samples); });
}

void ClusterReadings::noteIncident(JobTally& tally, const CardSample& sample, const Condition& condition) const {
    const Device* card = find(sample.device);
    const std::string message = fmt::format("{} {}.", card ? card->label() : sample.device, condition.phrase);
    if (tally.incidents.size() < mostIncidents && std::ranges::count(tally.incidents, message, &Event::message) == 0)
        tally.incidents.push_back({.time = sample.time,
                                   .severity = condition.severity,
                                   .device = sample.device,
                                   .kind = condition.kind,
                                   .message = message});
}

void ClusterReadings::noteXid(const CardSample& sample) {
    const Device* card =
        m_cards.hasNewXid(sample) && !m_unplaced.contains(sample.device) ? find(sample.device) : nullptr;
    if (JobTally* tally = card && card->jobs.size() == 1 ? holderOf(card->jobs.front()).tally : nullptr)
        noteIncident(*tally, sample, meaningOfXid(sample.xid.value_or(0), *card, m_context.health.applicationXids()));
}

void ClusterReadings::takePoll(std::set<std::string> unplaced) {
    m_unplaced = std::move(unplaced);
    m_places.clear();
    m_vouchedFor.clear();
    for (const Device& device : m_snapshot.devices) {
        m_places.emplace(device.id, m_vouchedFor.size());
        m_vouchedFor.push_back(device.health == Health::Healthy);
    }
    takePolledReadings();
    bookOwnJobs();
    bookForeignJobs();
    publish();
}

void ClusterReadings::takePolledReadings() {
    const TimePoint now = wallClock();
    const Duration gap = now - std::exchange(m_polledAt, now);
    const Duration covers = gap <= 3 * std::max<Duration>(target().pollInterval, 15s) ? gap : Duration();
    for (const ReadingSource source : {ReadingSource::Ray, ReadingSource::Ssh})
        m_cards.drop(source);
    std::vector<CardSample> samples;
    for (const Device& device : m_snapshot.devices) {
        if (!device.source || !device.isGpu())
            continue;
        m_cards.show(samples.emplace_back(CardSample::of(device, now, covers)), {*device.source}, TimePoint::max());
        m_context.usage.meterProcesses(device, now, covers);
    }
    if (m_isReady)
        record(std::move(samples));
}

/// As far as they have run, since one may be suspended or vanish with no end to book.
void ClusterReadings::bookOwnJobs() {
    for (const JobId job : m_jobs.jobs()) {
        const JobRecord& record = *m_context.journal.live(job);
        auto entry = usageEntryOf(record, record.detail().progress, record.state);
        if (!entry || m_jobs.seenRunningAt(job) <= entry->from)
            continue;
        entry->to = m_jobs.seenRunningAt(job);
        entry->user = entry->user.empty() ? m_context.usage.user() : entry->user;
        m_context.usage.see(std::move(*entry));
    }
}

void ClusterReadings::bookForeignJobs() {
    const TimePoint now = wallClock();
    for (const auto& [id, job] : m_snapshot.jobs) {
        const auto end = isActive(job.state) ? now : job.progress.finishedAt;
        if (job.gpuCount() > 0 && job.progress.startedAt && end && job.state != JobState::Unknown)
            m_context.usage.see({usageKeyOf(job.target, job.idOnTarget.value()), *job.progress.startedAt, *end,
                                 job.gpuCount(), job.target,
                                 job.billing.owner.value_or(job.own ? m_context.usage.user() : ""),
                                 job.billing.account.value_or(""), job.sweepName.value_or(job.name)});
    }
}

void ClusterReadings::setProblem(ReadingSource source, std::optional<std::string> problem) {
    if (problem)
        m_problems[source] = std::move(*problem);
    else
        m_problems.erase(source);
}

/// A card that its scheduler finds fault with keeps that verdict.
void ClusterReadings::judge(Device& device, bool isVouchedFor, const std::vector<Condition>& conditions) const {
    const auto idle =
        device.readings.utilizationPercent == 0.0 ? m_bookmark.idle.find(device.id) : m_bookmark.idle.end();
    const bool isHolders = device.source == ReadingSource::Pod || !m_unplaced.contains(device.id);
    device.idleSince = idle != m_bookmark.idle.end() && isHolders && device.sampledAt <= idle->second.to + 2min
                           ? std::optional(idle->second.from)
                           : std::nullopt;
    if (!isVouchedFor)
        return;
    const auto worst = std::ranges::max_element(conditions, {}, &Condition::severity);
    const bool isTroubled = worst != conditions.end();
    device.unread = !isTroubled && !device.readings.utilizationPercent && !device.readings.memoryUsedBytes;
    device.health = device.unread                        ? Health::Unknown
                    : !isTroubled                        ? Health::Healthy
                    : worst->severity == Severity::Fault ? Health::Faulty
                                                         : Health::Degraded;
    device.healthReason = device.unread ? "has no reading" : isTroubled ? std::optional(worst->phrase) : std::nullopt;
    device.nextStep = isTroubled ? std::optional(worst->nextStep) : std::nullopt;
}

void ClusterReadings::publish() {
    if (!m_snapshot.isLive())
        return m_timeline.interrupt();
    const TimePoint now = wallClock();
    shareUsage();
    if (m_snapshot.keepsHistory)
        return;

    bool hasTurned = false;
    std::vector<std::pair<const Device*, std::vector<Condition>>> ownCards;
    for (std::size_t place = 0; Device & device : m_snapshot.devices) {
        const Health before = device.health;
        auto conditions = m_cards.describe(device, now, m_context.health.applicationXids());
        judge(device, m_vouchedFor.at(place++), conditions);
        hasTurned |= device.health != before && before != Health::Healthy;
        if (!device.jobs.empty() && !isForeign(device.jobs.front()) && device.source)
            ownCards.emplace_back(&device, std::move(conditions));
    }
    m_snapshot.touch();
    m_context.health.assessCards(target().name, ownCards);
    assessOwnJobs();

    auto& problems = m_snapshot.status.readingProblems = {};
    for (const auto& [source, problem] : m_problems)
        problems.push_back(problem);
    if (m_storeProblem)
        problems.push_back("Its history is not being recorded. " + *m_storeProblem);

    // Its cost grows with the cluster.
    if (hasTurned || steadyClock() >= m_nextRecord) {
        m_nextRecord = steadyClock() + Duration(2) * std::ssize(m_snapshot.devices);
        m_timeline.record();
    }
    if (steadyClock() >= m_nextSave)
        save();
    else if (m_context.readings.backlog() == 0)
        m_context.readings.ask([](ReadingStore&) {}, [](const Status&) {});
    if (const auto next = m_cards.nextExpiry(now); next && next < TimePoint::max())
        m_expiry.start(*next - now + 1s, [this] { publish(); });
}

/// Gives each job its tally's figures, and drops the tallies of jobs that have gone.
void ClusterReadings::shareUsage() {
    auto before = std::exchange(m_bookmark.jobs, {});
    const auto usageOf = [&](const std::string& id, std::optional<TimePoint> start) -> std::optional<JobUsage> {
        const auto kept = m_bookmark.jobs.insert(before.extract(id)).position;
        const bool hasAny =
            kept != m_bookmark.jobs.end() && kept->second.startedAt == start && !kept->second.seconds.empty();
        return hasAny && !m_snapshot.keepsHistory ? std::optional(kept->second.usage) : std::nullopt;
    };
    for (const JobId job : m_jobs.jobs()) {
        const auto& handover = m_jobs.handoverOf(job);
        if (auto usage = handover && handover->id
                             ? usageOf(*handover->id, m_context.journal.live(job)->detail().progress.startedAt)
                             : std::nullopt)
            m_context.journal.editWithoutSaving(job).progress.usage = std::move(usage);
    }
    for (auto& [id, job] : m_snapshot.jobs) {
        if (auto usage = isWaiting(job.state) ? std::nullopt : usageOf(job.idOnTarget.value(), job.progress.startedAt))
            job.progress.usage = std::move(usage);
    }
}

void ClusterReadings::assessOwnJobs() {
    for (const JobId job : m_jobs.jobs()) {
        const JobRecord& record = *m_context.journal.live(job);
        if (record.state != JobState::Running || record.detail().progress.devices.empty())
            continue;
        std::vector<Device> cards;
        for (const std::string& id : record.detail().progress.devices) {
            const Device* card = find(id);
            if (card && (card->source == ReadingSource::Pod || !m_unplaced.contains(id)))
                cards.push_back(*card);
            if (card && !cards.empty() && cards.back().idleSince)
                cards.back().idleSince = std::max(cards.back().idleSince, record.detail().progress.startedAt);
        }
        m_context.health.assessJob(job, cards, timeSinceWritten(m_context.paths.jobLog(job)));
    }
}

std::vector<Event> ClusterReadings::conclude(JobId job, Job& outcome) {
    const JobTally* tally = m_snapshot.keepsHistory ? nullptr : holderOf(job).tally;
    if (!tally)
        return {};
    JobProgress& progress = outcome.progress;
    if (!tally->seconds.empty())
        progress.usage = tally->usage;
    // Of a job that came and went unseen, only its sampler tells.
    if (progress.devices.empty() && m_context.journal.live(job)->detail().progress.devices.empty()) {
        for (const auto& [device, seconds] : tally->seconds)
            progress.devices.push_back(device);
    }
    // A card that was not read is not known to have been idle.
    const auto isRead = [&](const std::string& device) {
        return tally->seconds.contains(device) && tally->seconds.at(device) > 0;
    };
    if (progress.usage && !(std::ranges::all_of(progress.devices, isRead) &&
                            std::ranges::all_of(m_context.journal.live(job)->detail().progress.devices, isRead)))
        progress.usage->busyDevices.reset();
    m_timeline.recordEnd(job, outcome);
    auto incidents = tally->incidents;
    std::erase_if(incidents, [&](const Event& event) {
        return event.time <
               progress.finishedAt.value_or(wallClock()) - (event.severity == Severity::Fault ? 2h : 10min);
    });
    return incidents;
}

} // namespace pitwall
