#include "core/queue/retention.h"

#include "core/code/snapshot_store.h"

#include <filesystem>

namespace pitwall {
namespace {

constexpr int jobsClearedAtOnce = 500;
/// A newer snapshot may be that of a submission which is not stored yet.
constexpr Duration longestAdmission = std::chrono::minutes(30);

} // namespace

void Retention::clear(const ClearRequest& request, Receiver<Affected> done) {
    if (request.ids.empty() && !request.before)
        throw ErrorException(badInput("name the jobs to clear, or an age"));
    std::vector<JobId> named = m_queue.resolve(request.ids);
    // A sweep takes along the runs that reruns have replaced.
    for (const std::string& id : request.ids) {
        for (const BatchId batch : parseBatchId(id) ? m_store.batchesOf(*parseBatchId(id)) : std::vector<BatchId>())
            std::ranges::copy(m_store.jobsOf(batch), std::back_inserter(named));
    }
    std::ranges::sort(named);
    named.erase(std::unique(named.begin(), named.end()), named.end());
    m_orders.push_back({std::move(named), request.before.value_or(TimePoint::max()), std::move(done)});
    if (m_orders.size() == 1)
        m_step.start({}, [this] { step(); });
}

void Retention::applySetting() {
    m_hourly.start(std::chrono::hours(1), [this] { applySetting(); });
    removeUnusedCode();
    if (const auto kept = m_settings.keepJobs)
        clear({.before = wallClock() - *kept}, [](const Result<Affected>&) {});
}

Retention::Page Retention::nextPage(Order& order) {
    Page page;
    if (order.named.empty()) {
        page = m_store.finishedJobsAfter(order.reached, jobsClearedAtOnce);
        addUnsaved(order, page);
        return page;
    }
    for (auto next = std::ranges::upper_bound(order.named, order.reached);
         next != order.named.end() && page.size() < jobsClearedAtOnce; ++next) {
        if (auto job = m_store.job(*next))
            page.push_back(std::move(*job));
    }
    return page;
}

/// On a full disk the job that filled it has finished, though its row cannot say so yet.
void Retention::addUnsaved(const Order& order, Page& page) {
    if (!m_journal.problem())
        return;
    const JobId last = page.size() == jobsClearedAtOnce ? page.back().id : JobId{INT64_MAX};
    for (const auto& [id, job] : m_journal.liveJobs()) {
        if (isFinished(job.state) && id > order.reached && id < last)
            page.push_back(
                {id, job.batch, job.position, job.workload, job.state, std::make_unique<JobDetail>(job.detail())});
    }
    std::ranges::sort(page, {}, &JobRecord::id);
}

void Retention::step() {
    Order& order = m_orders.front();
    auto read = tryCall([&] { return std::make_shared<Page>(nextPage(order)); });
    if (!read)
        return finishOrder(read.error());
    const auto& page = *read;
    // Ids rise with time, so no later job can be old enough.
    if (page->empty() || page->front().batch->submittedAt >= order.before) {
        return finishOrder(guarded("clearing jobs", [&] {
            if (order.cleared.jobs.empty())
                return;
            m_store.removeUnusedSubmitters();
            removeUnusedCode();
        }));
    }

    order.reached = page->back().id;
    std::erase_if(*page, [&](const JobRecord& job) { return job.detail().progress.finishedAt >= order.before; });
    spareWhatIsInUse(order, *page);
    std::vector<std::string> logs;
    for (const JobRecord& job : *page) {
        logs.push_back(m_paths.jobLog(job.id));
        if (job.batch->ownQueue)
            logs.push_back(m_paths.eventFiles(job.id));
    }

    // The logs go first, since on a full disk that is what makes room for the transaction.
    m_unlinking.run(
        [logs = std::move(logs)](const std::stop_token&) {
            std::error_code problem;
            for (const std::string& log : logs)
                std::filesystem::remove_all(log, problem);
        },
        [this, &order, page](const Status&) {
            const Status removed = guarded("clearing jobs", [&] { removeRows(order, *page); });
            removed ? m_step.start({}, [this] { step(); }) : finishOrder(removed);
        });
}

void Retention::spareWhatIsInUse(Order& order, Page& page) const {
    const auto& unfinished = m_journal.liveJobs();
    const Batch* last = nullptr;
    for (auto next = unfinished.upper_bound(order.examined); next != unfinished.end(); ++next) {
        order.examined = next->first;
        if (isFinished(next->second.state) || std::exchange(last, next->second.batch.get()) == next->second.batch.get())
            continue;
        order.inUse.insert(toString(last->joins.value_or(last->id)));
        // As it was typed, "007" is job 7.
        for (const std::string& parent : last->spec.after)
            order.inUse.insert(parseBatchId(parent) ? toString(*parseBatchId(parent))
                                                    : toString(parseJobId(parent).value_or(JobId{})));
    }
    std::erase_if(page, [&](const JobRecord& job) {
        return order.inUse.contains(toString(job.id)) || order.inUse.contains(toString(job.batch->id)) ||
               order.inUse.contains(toString(job.batch->joins.value_or(job.batch->id)));
    });
}

void Retention::removeRows(Order& order, Page& page) {
    // A job that comes after one of them may have been submitted meanwhile.
    spareWhatIsInUse(order, page);
    // What could not be written while the disk was full must not come after the removal.
    if (m_journal.problem())
        m_journal.flush();
    if (const auto& problem = m_journal.problem(); problem && !page.empty())
        throw ErrorException(failure("Their logs are deleted, but the jobs are still listed. " + *problem));
    m_store.transaction([&] {
        for (const JobRecord& job : page)
            m_store.removeJob(job);
    });
    for (const JobRecord& job : page)
        m_journal.announce(order.cleared.jobs.emplace_back(job.id));
    m_runs.forget({order.cleared.jobs.end() - std::ssize(page), order.cleared.jobs.end()});
}

void Retention::removeUnusedCode() {
    if (auto inUse = tryCall([this] { return m_store.snapshotsInUse(); }))
        m_unlinking.run(
            [store = m_paths.snapshots(), inUse = std::move(*inUse), since = wallClock() - longestAdmission](
                const std::stop_token&) { removeUnusedSnapshots(store, inUse, since); },
            [](const Status&) {});
}

void Retention::finishOrder(const Status& outcome) {
    Order order = std::move(m_orders.front());
    m_orders.pop_front();
    if (!m_orders.empty())
        m_step.start({}, [this] { step(); });
    order.done(outcome ? Result(std::move(order.cleared)) : outcome.error());
}

} // namespace pitwall
