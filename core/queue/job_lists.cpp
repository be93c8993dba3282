#include "core/queue/job_lists.h"

#include "core/queue/page_search.h"

namespace pitwall {
namespace {

constexpr Duration listingSlice(3);

} // namespace

void JobLists::page(ListRequest request, Receiver<JobList> done) {
    JobList list;
    if (request.filter)
        list.sweeps.emplace();
    list.jobs.reserve(static_cast<std::size_t>(std::clamp(request.limit, 0, maxJobsPerPage)));
    const auto search = std::make_shared<PageSearch>(std::move(request), m_store, m_journal, m_views);
    begin({[search](JobList& found) { return search->step(found); }, std::move(list), std::move(done)});
}

void JobLists::show(std::vector<JobId> jobs, Receiver<JobList> done) {
    auto step = [this, jobs = std::move(jobs), batch = std::shared_ptr<const Batch>()](JobList& list) mutable {
        const std::size_t next = list.jobs.size() + list.gone.size();
        if (next < jobs.size())
            m_views.addTo(list, jobs[next], batch);
        return next + 1 < jobs.size();
    };
    begin({std::move(step), {}, std::move(done)});
}

void JobLists::begin(Order order) {
    m_views.afterEstimates([this, order = std::move(order)]() mutable { workOn(std::move(order)); });
}

void JobLists::workOn(Order order) {
    const Result<bool> more = guarded("listing jobs", [&] {
        for (const Duration end = steadyClock() + listingSlice; order.step(order.list);) {
            if (steadyClock() >= end)
                return true;
        }
        return false;
    });
    if (more && *more)
        m_orders.push_back(std::move(order));
    else
        order.done(more ? Result(std::move(order.list)) : more.error());
    scheduleNextSlice();
}

void JobLists::scheduleNextSlice() {
    if (m_orders.empty() || m_nextSlice.isPending())
        return;
    m_nextSlice.start({}, [this] {
        Order order = std::move(m_orders.front());
        m_orders.pop_front();
        workOn(std::move(order));
    });
}

} // namespace pitwall
