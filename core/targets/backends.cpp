#include "core/targets/backends.h"

#include "core/model/sweep.h"

namespace pitwall {
namespace {

constexpr Duration firstPatience = std::chrono::seconds(3);
constexpr Duration historyPatience = std::chrono::seconds(1);
constexpr std::size_t longestBacklog = 4;

} // namespace

Backends::Backends(EventLoop& loop, StatePaths paths, Store& store, Journal& journal, HealthMonitor& health)
    : m_loop(loop), m_paths(std::move(paths)), m_store(store), m_journal(journal), m_health(health),
      m_firstPatience(loop) {}

void Backends::setTargets(const std::vector<Target>& targets) {
    auto old = std::exchange(m_desks, {});
    for (const Target& target : targets) {
        const auto before = old.find(target.name);
        if (before != old.end() && before->second->target() == target) {
            m_desks.insert(old.extract(before));
        } else if (target.isCluster()) {
            ClusterBackend& added = *(m_desks[target.name] = std::make_unique<ClusterBackend>(
                                          m_loop, target, m_paths, m_store, m_journal, m_health));
            added.remoteJobs().onEnded = [this](const JobEnded& ended) { onEnded(ended); };
            added.onHeard = [this] {
                if (std::ranges::none_of(m_desks,
                                         [](const auto& entry) { return static_cast<bool>(entry.second->onHeard); }))
                    releaseWaiters();
            };
            m_firstPatience.start(firstPatience, [this] { releaseWaiters(); });
            for (const JobId job :
                 before == old.end() ? std::vector<JobId>() : old.extract(before).mapped()->remoteJobs().jobs())
                added.remoteJobs().add(job);
        }
    }
    for (const auto& [name, removed] : old)
        removed->remoteJobs().abandon();
}

ClusterBackend* Backends::desk(const std::string& target) const {
    const auto found = m_desks.find(target);
    return found == m_desks.end() ? nullptr : found->second.get();
}

ClusterBackend* Backends::deskOf(JobId job) const {
    if (const JobRecord* record = m_journal.live(job))
        return record->batch->ownQueue ? desk(record->batch->spec.targetName()) : nullptr;
    return foreignJob(job) ? desk(foreignJob(job)->target) : nullptr;
}

void Backends::start(JobId job) {
    if (ClusterBackend* found = deskOf(job)) {
        found->remoteJobs().add(job);
        m_journal.announce(job);
        return found->hurry();
    }
    // The scheduler is still handing out this turn's actions.
    m_loop.post([this, job] {
        JobRecord& record = m_journal.edit(job);
        record.state = JobState::Lost;
        record.editDetail().progress = {
            .finishedAt = wallClock(), .cause = "Its target was removed.", .causeKind = CauseKind::Lost};
        onEnded({job, Ending::Lost});
    });
}

void Backends::stop(JobId job, Duration grace) {
    if (ClusterBackend* found = deskOf(job)) {
        found->remoteJobs().stop(job, grace);
        found->hurry();
    }
}

void Backends::withdraw(JobId job, bool holds) {
    if (ClusterBackend* found = deskOf(job)) {
        found->remoteJobs().withdraw(job, holds);
        found->hurry();
    }
}

void Backends::hurry() {
    for (const auto& [name, each] : m_desks)
        each->hurry();
}

void Backends::afterFirstRounds(Task task) {
    m_firstPatience.isPending() ? m_waiters.push_back(std::move(task)) : task();
}

void Backends::releaseWaiters() {
    m_firstPatience.cancel();
    // One of them may remove the desk that has just been heard from.
    for (Task& task : std::exchange(m_waiters, {}))
        m_loop.post(std::move(task));
}

std::vector<TargetStatus> Backends::statuses() const {
    std::vector<TargetStatus> all;
    for (const auto& [name, each] : m_desks)
        all.push_back(each->snapshot().status());
    return all;
}

void Backends::appendDevices(std::vector<Device>& devices) const {
    for (const auto& [name, each] : m_desks)
        std::ranges::copy(each->snapshot().devices(), std::back_inserter(devices));
}

std::vector<Span> Backends::presentSpans() const {
    std::vector<Span> spans;
    for (const auto& [name, each] : m_desks) {
        if (!each->snapshot().isLive() ||
            (targetType(each->target().kind).keepsHistory && !each->snapshot().status().noJobsReason))
            continue;
        for (const Device& device : each->snapshot().devices()) {
            spans.push_back({.subject = device.id, .label = device.healthReason.value_or(""), .health = device.health});
            for (const JobId holder : device.jobs) {
                if (const JobRecord* own = m_journal.live(holder))
                    spans.push_back({.subject = device.id,
                                     .kind = SpanKind::Job,
                                     .label = SweepPoint(own->batch->spec, own->position).name(),
                                     .job = holder});
                else if (const Job* other = foreignJob(holder))
                    spans.push_back({.subject = device.id,
                                     .kind = SpanKind::Foreign,
                                     .label = other->name + (other->owner ? " (" + *other->owner + ')' : "")});
            }
        }
    }
    return spans;
}

void Backends::completeHistory(const HistoryRequest& request, Timeline timeline, std::function<void(Timeline)> done) {
    struct Gathering {
        Timeline timeline;
        std::function<void(Timeline)> done;
        int awaited = 1;

        void arrive() {
            if (--awaited == 0)
                done(std::move(timeline));
        }
    };
    const auto gathering = std::make_shared<Gathering>(Gathering{std::move(timeline), std::move(done)});
    for (const auto& [name, each] : m_desks) {
        const bool concerned =
            request.withSpans || std::ranges::any_of(request.series, [prefix = name + '/'](const SeriesKey& key) {
                return key.subject.starts_with(prefix);
            });
        if (!concerned || !targetType(each->target().kind).keepsHistory || each->problem() ||
            each->link().backlog() > longestBacklog)
            continue;
        ++gathering->awaited;
        const auto theirs = std::make_shared<std::optional<Timeline>>();
        each->ask([theirs, request](ClusterDriver& cluster) { *theirs = cluster.history(request); }, historyPatience,
                  [gathering, theirs](const Status& answered) {
                      if (answered && *theirs)
                          merge(gathering->timeline, std::move(**theirs));
                      gathering->arrive();
                  });
    }
    gathering->arrive();
}

const Job* Backends::foreignJob(JobId job) const {
    for (const auto& [name, each] : m_desks) {
        if (const auto found = each->snapshot().jobs().find(job); found != each->snapshot().jobs().end())
            return &found->second;
    }
    return nullptr;
}

std::vector<Job> Backends::foreignJobs() const {
    std::vector<Job> all;
    for (const auto& [name, each] : m_desks) {
        for (const auto& [id, job] : each->snapshot().jobs())
            all.push_back(job);
    }
    std::ranges::stable_sort(all, {}, &Job::submittedAt);
    return all;
}

std::int64_t Backends::countWaiting() const {
    std::int64_t count = 0;
    for (const auto& [name, each] : m_desks)
        count += each->remoteJobs().countWaiting();
    return count;
}

} // namespace pitwall
