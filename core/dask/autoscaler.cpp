#include "core/dask/autoscaler.h"

#include "core/base/field_reader.h"
#include "core/dask/plan.h"
#include "core/queue/admission.h"
#include "core/queue/job_queue.h"
#include "core/system/http.h"
#include "core/system/identity.h"

#include <filesystem>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration tendingInterval = 500ms;
constexpr Duration countPatience = 5s;
constexpr Duration shortestLife = 5s;
constexpr int mostFailures = 5;

} // namespace

void DaskAutoscaler::add(const JobRecord& job) {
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
    const auto& sizes = m_queue.settings().daskSizes;
    return sizes.contains(role.id) ? sizes.at(role.id) : role.size;
}

void DaskAutoscaler::scale(const std::string& name, DaskSize size) {
    requireRange(size.most, "max_workers", 0, mostDaskWorkers);
    requireRange(size.least, "min_workers", 0, size.most);
    Settings settings = m_queue.settings();
    std::erase_if(settings.daskSizes, [this](const auto& entry) { return !m_groups.contains(entry.first); });
    for (auto& [id, group] : m_groups) {
        if (!group.scheduler || group.batch->spec.dask->name != name)
            continue;
        settings.daskSizes[id] = size;
        group.failures = 0;
        group.status.problem.reset();
        return m_queue.setSettings(std::move(settings));
    }
    refuseField("",
                fmt::format("there is no Dask cluster '{}'; 'pitwall dask list' names them", abbreviated(name, 60)));
}

void DaskAutoscaler::tend() {
    for (auto next = m_groups.begin(); next != m_groups.end();) {
        auto& [id, group] = *next++;
        forgetFinishedWorkers(group);
        const JobRecord* scheduler = group.scheduler ? m_queue.journal().live(*group.scheduler) : nullptr;
        if (!scheduler || isFinished(scheduler->state)) {
            m_queue.control(JobAction::Kill, group.workers, defaultGrace);
            std::error_code ignored;
            std::filesystem::remove_all(daskFolder({.id = id}, m_queue.paths()), ignored);
            m_groups.erase(std::string(id));
        } else if (scheduler->state == JobState::Starting || scheduler->state == JobState::Running) {
            count(id, group);
            if (const Status resized = tryCall([this, &each = group] { return resize(each), Done{}; }); !resized) {
                group.status.problem = "A worker cannot be started: " + resized.error().message;
                group.failures = mostFailures;
            }
        }
    }
    if (!m_groups.empty())
        m_timer.start(tendingInterval, [this] { tend(); });
}

void DaskAutoscaler::forgetFinishedWorkers(Group& group) {
    std::erase_if(group.workers, [&](JobId worker) {
        const JobState state = m_queue.journal().stateOf(worker).value_or(JobState::Lost);
        // One that was given a lifetime ends well, and is simply replaced.
        const bool retired = state == JobState::Succeeded && steadyClock() - group.resizedAt > shortestLife;
        if (isFinished(state) && state != JobState::Killed && !retired && ++group.failures >= mostFailures)
            group.status.problem =
                fmt::format("Its workers keep ending; see job {}. Scale it to try again.", toString(worker));
        return isFinished(state) || state == JobState::Stopping;
    });
}

void DaskAutoscaler::resize(Group& group) {
    const JobSpec& spec = group.batch->spec;
    const int present = static_cast<int>(group.workers.size());
    const int wanted = wantedDaskWorkers(sizeOf(group), spec.dask->threads, present, group.status.counts,
                                         steadyClock() - group.busyAt);
    if (wanted > present && group.failures < mostFailures) {
        submit(m_queue, {randomToken(),
                         std::vector(static_cast<std::size_t>(wanted - present), daskWorker(spec)),
                         {},
                         group.scheduler});
        group.resizedAt = steadyClock();
    }
    // The newest have least to lose, and may not even have started.
    if (wanted < present)
        m_queue.control(JobAction::Kill, {group.workers.begin() + wanted, group.workers.end()}, defaultGrace);
}

void DaskAutoscaler::count(const std::string& id, Group& group) {
    if (group.counting || steadyClock() < group.nextCount)
        return;
    ClusterBackend* desk = m_queue.clusters().deskOf(*group.scheduler);
    const auto endpoint =
        daskEndpoint(desk ? specOn(desk->target(), group.batch->spec, {}) : group.batch->spec, m_queue.paths());
    if (!endpoint)
        return;
    group.status.address = endpoint->address;
    group.status.connect = endpoint->connect;

    group.countInterval = desk ? desk->target().pollInterval : tendingInterval / 2;
    group.counting = true;
    if (!desk) {
        const auto ask = [url = endpoint->countsUrl](const std::stop_token& stop) {
            return tryCall([&] {
                return readDaskCounts(
                    httpExchange({.url = url, .deadline = countPatience, .bypassProxy = true}, stop).body);
            });
        };
        return group.counter.emplace(m_loop).start(
            ask, [this, id](const Result<DaskCounts>& counts) { takeCounts(id, counts); });
    }
    const auto counts = std::make_shared<DaskCounts>();
    desk->ask([counts, ticket = desk->remoteJobs().logOf(*group.scheduler).value_or(LogCopy()).ticket](
                  ClusterDriver& cluster) { *counts = readDaskCounts(cluster.daskPage(ticket, daskCountsPath)); },
              2 * countPatience,
              [this, id, counts](const Status& read) { takeCounts(id, read ? Result(*counts) : read.error()); });
}

void DaskAutoscaler::takeCounts(const std::string& id, const Result<DaskCounts>& counts) {
    const auto found = m_groups.find(id);
    if (found == m_groups.end())
        return;
    Group& group = found->second;
    group.counting = false;
    group.nextCount = steadyClock() + group.countInterval;
    group.status.counts = counts ? std::optional(*counts) : std::nullopt;
    if (!counts || counts->tasks > 0)
        group.busyAt = steadyClock();
    if (counts && counts->workers > 0 && counts->workers == std::ssize(group.workers) && group.failures < mostFailures)
        group.failures = 0;
}

std::vector<DaskStatus> DaskAutoscaler::statuses() const {
    std::vector<DaskStatus> all;
    for (const auto& [id, group] : m_groups) {
        const JobRecord* scheduler = group.scheduler ? m_queue.journal().live(*group.scheduler) : nullptr;
        if (!scheduler || isFinished(scheduler->state))
            continue;
        DaskStatus& status = all.emplace_back(group.status);
        status.name = group.batch->spec.dask->name;
        status.target = group.batch->spec.targetName();
        status.scheduler = scheduler->id;
        status.workerJobs = group.workers;
        status.size = sizeOf(group);
    }
    std::ranges::sort(all, {}, &DaskStatus::scheduler);
    return all;
}

} // namespace pitwall
