#include "core/dask/autoscaler.h"

#include "core/base/field_reader.h"
#include "core/model/dask_files.h"
#include "core/model/dask_worker.h"
#include "core/system/http.h"
#include "core/system/identity.h"

#include <filesystem>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration tendingInterval = 500ms;
constexpr Duration countPatience = 5s;
constexpr Duration shortestLife = 5s;
constexpr Duration growthPatience = 5min;
constexpr Duration retirementPatience = 2min;
constexpr Duration longestCountInterval = 5s;
constexpr int mostFailures = 5;
constexpr std::size_t mostCountsAtOnce = 16;

} // namespace

DaskAutoscaler::DaskAutoscaler(EventLoop& loop, const StatePaths& paths, const Journal& journal, JobQueue& queue,
                               Admission& admission, Backends& backends, Configuration& configuration)
    : m_paths(paths), m_journal(journal), m_queue(queue), m_admission(admission), m_backends(backends),
      m_configuration(configuration), m_timer(loop), m_lane(loop, mostCountsAtOnce) {}

void DaskAutoscaler::checkLaunch(const BatchPlan& plan) const {
    const JobSpec& spec = plan.batch.spec;
    if (spec.dask && plan.repeatedBatch)
        refuseField("", fmt::format("job {} was part of a Dask cluster; launch a new cluster",
                                    toString(plan.repeatedJobs.front())));
    if (!spec.dask || !spec.dask->isScheduler)
        return;
    if (std::ranges::count(statuses(), spec.dask->name, &DaskStatus::name) > 0)
        refuseField("name", fmt::format("there is already a Dask cluster '{}'", spec.dask->name));
    const Demand worker = Demand::of(daskWorker(spec), plan.batch.allowedGpus);
    if (const auto never = plan.batch.ownQueue ? std::nullopt : m_queue.scheduler().pool().whyNever(worker))
        refuseField("", "for a worker, " + never->message);
}

DaskAutoscaler::Group* DaskAutoscaler::groupOf(const std::string& id) {
    const auto found = m_groups.find(id);
    return found == m_groups.end() ? nullptr : &found->second;
}

void DaskAutoscaler::add(const JobRecord& job) {
    if (!job.batch->spec.dask)
        return;
    const DaskRole& role = job.batch->spec.dask.value();
    Group& group = m_groups[role.id];
    if (role.isScheduler) {
        group.scheduler = job.id;
        group.batch = job.batch;
    } else {
        group.workers.push_back(job.id);
    }
    if (!m_timer.isPending())
        m_timer.start({}, [this] { tend(); });
}

DaskSize DaskAutoscaler::sizeOf(const Group& group) const {
    const DaskRole& role = group.batch->spec.dask.value();
    const auto& sizes = m_configuration.settings().daskSizes;
    return sizes.contains(role.id) ? sizes.at(role.id) : role.size;
}

void DaskAutoscaler::scale(const std::string& name, DaskSize size) {
    requireRange(size.most, "max_workers", 0, mostDaskWorkers);
    requireRange(size.least, "min_workers", 0, size.most);
    Settings settings = m_configuration.settings();
    std::erase_if(settings.daskSizes, [this](const auto& entry) { return !m_groups.contains(entry.first); });
    for (auto& [id, group] : m_groups) {
        if (!group.scheduler || group.batch->spec.dask->name != name)
            continue;
        settings.daskSizes[id] = size;
        group.failures = 0;
        group.status.problem.reset();
        return m_configuration.set(std::move(settings));
    }
    refuseField("",
                fmt::format("there is no Dask cluster '{}'; 'pitwall dask list' names them", abbreviated(name, 60)));
}

void DaskAutoscaler::tend() {
    for (auto next = m_groups.begin(); next != m_groups.end();) {
        auto& [id, group] = *next++;
        forgetFinishedWorkers(group);
        const JobRecord* scheduler = group.scheduler ? m_journal.live(*group.scheduler) : nullptr;
        endRetirements(group, !scheduler || isFinished(scheduler->state));
        if (!scheduler || isFinished(scheduler->state)) {
            m_queue.control(JobAction::Kill, group.workers);
            std::error_code ignored;
            std::filesystem::remove_all(daskFolder({.id = id}, m_paths), ignored);
            m_groups.erase(std::string(id));
        } else if (scheduler->state == JobState::Starting || scheduler->state == JobState::Running) {
            findScheduler(id, group);
            resize(id, group);
        }
    }
    if (!m_groups.empty())
        m_timer.start(tendingInterval, [this] { tend(); });
}

void DaskAutoscaler::forgetFinishedWorkers(Group& group) {
    std::erase_if(group.workers, [&](JobId worker) {
        const JobState state = m_journal.stateOf(worker).value_or(JobState::Lost);
        // One that was given a lifetime ends well, and is simply replaced.
        const bool retired = state == JobState::Succeeded && steadyClock() - group.resizedAt > shortestLife;
        if (isFinished(state) && state != JobState::Killed && !retired && ++group.failures >= mostFailures)
            group.status.problem =
                fmt::format("Its workers keep ending; see job {}. Scale it to try again.", toString(worker));
        return isFinished(state) || state == JobState::Stopping;
    });
}

void DaskAutoscaler::resize(const std::string& id, Group& group) {
    if (steadyClock() < group.growingUntil)
        return;
    const JobSpec& spec = group.batch->spec;
    const int present = static_cast<int>(group.workers.size());
    const int wanted = wantedDaskWorkers(sizeOf(group), spec.dask->threads, present, group.status.counts,
                                         steadyClock() - group.busyAt);
    if (wanted > present && group.failures < mostFailures) {
        group.growingUntil = steadyClock() + growthPatience;
        const std::vector workers(static_cast<std::size_t>(wanted - present), daskWorker(spec));
        m_admission.submit({randomToken(), workers, {}, group.scheduler},
                           [this, id](const Result<Submitted>& submitted) {
                               Group* grown = groupOf(id);
                               if (!grown)
                                   return;
                               grown->growingUntil = {};
                               grown->resizedAt = steadyClock();
                               if (!submitted) {
                                   grown->status.problem = "A worker cannot be started: " + submitted.error().message;
                                   grown->failures = mostFailures;
                               }
                           });
    }
    // The newest have least to lose, and may not even have started.
    if (wanted < present)
        retire(id, group, wanted);
}

/// The scheduler moves their results to those that stay, and then closes them.
void DaskAutoscaler::retire(const std::string& id, Group& group, int staying) {
    const std::vector leaving(group.workers.begin() + staying, group.workers.end());
    group.workers.resize(static_cast<std::size_t>(staying));
    for (const JobId worker : leaving)
        group.retiring[worker] = steadyClock() + (staying > 0 ? retirementPatience : Duration());
    fetchPage(group, daskRetirePath(group.batch->spec.dask.value(), leaving),
              [this, id, leaving](const Result<std::string>& page) {
                  const auto closing = split(page.valueOr(""), ' ');
                  for (const JobId worker : leaving) {
                      if (Group* shrunk = groupOf(id); shrunk && std::ranges::count(closing, toString(worker)) == 0)
                          shrunk->retiring[worker] = {};
                  }
              });
}

void DaskAutoscaler::endRetirements(Group& group, bool atOnce) {
    std::vector<JobId> overdue;
    std::erase_if(group.retiring, [&](const auto& entry) {
        if (atOnce || steadyClock() >= entry.second)
            return overdue.push_back(entry.first), true;
        return isFinished(m_journal.stateOf(entry.first).value_or(JobState::Lost));
    });
    if (!overdue.empty())
        m_queue.control(JobAction::Kill, overdue);
}

void DaskAutoscaler::findScheduler(const std::string& id, Group& group) {
    if (steadyClock() < group.nextCount || std::exchange(group.counting, true))
        return;
    const auto take = [this, id](const Result<std::optional<DaskEndpoint>>& endpoint) {
        if (endpoint && *endpoint)
            return count(id, **endpoint);
        takeCounts(id, failure("It has not said where it listens"));
    };
    Backend& backend = m_backends.of(*group.batch);
    if (backend.capabilities().takes.daskSharesFiles)
        return backend.fetchPage(*group.scheduler, daskIdentityPath, [take](const Result<std::string>& page) {
            take(daskEndpointOnCluster(page.valueOr("")));
        });
    JobSpec spec = group.batch->spec;
    spec.cluster = spec.cluster.over(backend.snapshot().status.target.defaults);
    m_lane.run([spec = std::move(spec), paths = m_paths](const std::stop_token&) { return daskEndpoint(spec, paths); },
               take);
}

void DaskAutoscaler::count(const std::string& id, const DaskEndpoint& endpoint) {
    Group* group = groupOf(id);
    if (!group || !group->scheduler)
        return;
    group->status.address = endpoint.address;
    group->status.connect = endpoint.connect;
    group->webUrl = endpoint.webUrl;
    fetchPage(*group, daskCountsPath, [this, id](Result<std::string> page) {
        takeCounts(id, tryCall([&] { return readDaskCounts(std::move(page).orThrow()); }));
    });
}

void DaskAutoscaler::fetchPage(const Group& group, const std::string& path, Receiver<std::string> done) {
    if (group.webUrl.empty())
        return m_backends.of(*group.batch).fetchPage(group.scheduler.value(), path, std::move(done));
    m_lane.run(
        [url = group.webUrl + path](const std::stop_token& stop) {
            return httpExchange({.url = url, .deadline = countPatience, .bypassProxy = true}, stop).body;
        },
        std::move(done));
}

void DaskAutoscaler::takeCounts(const std::string& id, const Result<DaskCounts>& counts) {
    if (!groupOf(id))
        return;
    Group& group = *groupOf(id);
    group.counting = false;
    const Duration pace = m_backends.of(*group.batch).snapshot().status.target.pollInterval;
    group.nextCount =
        steadyClock() + (group.batch->ownQueue ? std::min(pace, longestCountInterval) : tendingInterval / 2);
    group.status.counts = counts ? std::optional(*counts) : std::nullopt;
    if (!counts || counts->tasks > 0)
        group.busyAt = steadyClock();
    if (counts && counts->workers > 0 && counts->workers == std::ssize(group.workers) && group.failures < mostFailures)
        group.failures = 0;
}

std::vector<DaskStatus> DaskAutoscaler::statuses() const {
    std::vector<DaskStatus> all;
    for (const auto& [id, group] : m_groups) {
        const JobRecord* scheduler = group.scheduler ? m_journal.live(*group.scheduler) : nullptr;
        if (!scheduler || isFinished(scheduler->state))
            continue;
        DaskStatus& status = all.emplace_back(group.status);
        status.name = group.batch->spec.dask->name;
        status.target = group.batch->spec.targetName();
        status.scheduler = scheduler->id;
        status.workerJobs = group.workers;
        for (const auto& [worker, deadline] : group.retiring)
            status.workerJobs.push_back(worker);
        status.size = sizeOf(group);
    }
    std::ranges::sort(all, {}, &DaskStatus::scheduler);
    return all;
}

} // namespace pitwall
