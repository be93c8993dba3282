#include "core/queue/retention.h"

#include <unistd.h>

namespace pitwall {
namespace {

constexpr int pageSize = 1000;

/// The sweeps that are still going, and the jobs and sweeps on which an unfinished job depends.
std::set<std::string> idsInUse(const Journal& journal) {
    std::set<std::string> ids;
    const Batch* last = nullptr;
    for (const auto& [id, job] : journal.liveJobs()) {
        if (std::exchange(last, job.batch.get()) == job.batch.get())
            continue;
        ids.insert(toString(last->id));
        // As it was typed, "007" is job 7.
        for (const std::string& parent : last->spec.after)
            ids.insert(parseBatchId(parent) ? toString(*parseBatchId(parent))
                                            : toString(parseJobId(parent).value_or(JobId{})));
    }
    return ids;
}

} // namespace

void Retention::clear(const ClearRequest& request, Receiver done) {
    if (request.ids.empty() && !request.before)
        throw ErrorException(badInput("name the jobs to clear, or an age"));
    m_orders.push_back({m_queue.resolve(request.ids), request.before.value_or(TimePoint::max()), std::move(done)});
    m_step.start({}, [this] { step(); });
}

void Retention::applyRetention() {
    m_retention.start(std::chrono::hours(1), [this] { applyRetention(); });
    if (const auto kept = m_queue.settings().keepJobs)
        clear({.before = wallClock() - *kept}, [](const Result<Affected>&) {});
}

std::vector<JobRecord> Retention::nextPage(Order& order) {
    if (order.named.empty())
        return m_queue.store().finishedJobsAfter(order.reached, pageSize);
    std::vector<JobRecord> page;
    for (auto next = std::ranges::upper_bound(order.named, order.reached);
         next != order.named.end() && page.size() < pageSize; ++next) {
        if (auto job = m_queue.store().job(*next))
            page.push_back(std::move(*job));
    }
    return page;
}

void Retention::step() {
    Order& order = m_orders.front();
    const auto more = tryCall([&] {
        auto page = nextPage(order);
        // Ids rise with time, so no later job can be old enough.
        if (page.empty() || page.front().batch->submittedAt >= order.before) {
            if (!order.cleared.jobs.empty())
                m_queue.store().removeUnusedSubmitters();
            return false;
        }
        order.reached = page.back().id;
        remove(std::move(page), order);
        return true;
    });
    if (!more || !*more) {
        order.done(more ? Result(std::move(order.cleared)) : more.error());
        m_orders.pop_front();
    }
    if (!m_orders.empty())
        m_step.start({}, [this] { step(); });
}

void Retention::remove(std::vector<JobRecord> page, Order& order) {
    const auto inUse = idsInUse(m_queue.journal());
    std::erase_if(page, [&](const JobRecord& job) {
        return inUse.contains(toString(job.id)) || inUse.contains(toString(job.batch->id)) ||
               job.detail().progress.finishedAt >= order.before;
    });
    // The logs go first, since on a full disk that is what makes room for the transaction.
    for (const JobRecord& job : page)
        unlink(m_queue.paths().jobLog(job.id).c_str());
    m_queue.store().transaction([&] {
        for (const JobRecord& job : page)
            m_queue.store().removeJob(job);
    });
    for (const JobRecord& job : page)
        m_queue.journal().announce(order.cleared.jobs.emplace_back(job.id));
}

} // namespace pitwall
