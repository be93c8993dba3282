#include "core/queue/job_lists.h"

#include "core/queue/page_search.h"

namespace pitwall {
namespace {

constexpr Duration listingSlice(3);

} // namespace

void JobLists::page(ListRequest request, const Outlet& outlet, Receiver<JobList> done) {
    JobList list;
    if (request.filter)
        list.sweeps.emplace();
    auto devices = request.columns ? m_devices() : std::vector<Device>();
    const auto search = std::make_shared<PageSearch>(std::move(request), std::move(devices), m_store, m_journal,
                                                     m_views, m_summaries, outlet);
    makeList(
        std::move(list), [search](JobList& found) { return search->step(found); }, std::move(done), outlet.isBehind);
}

void JobLists::show(std::vector<JobId> jobs, std::vector<BatchId> sweeps, Receiver<JobList> done) {
    auto step = [this, jobs = std::move(jobs), sweeps = std::move(sweeps),
                 fold = std::optional<SweepFold>()](JobList& list) mutable {
        if (const std::size_t next = list.jobs.size() + list.gone.size(); next < jobs.size()) {
            m_views.addTo(list, jobs[next]);
            return true;
        }
        if (sweeps.empty())
            return false;
        if (!fold)
            fold.emplace(sweeps.back(), m_store, m_views);
        if (fold->step())
            return true;
        if (auto folded = fold->result())
            (list.sweeps ? *list.sweeps : list.sweeps.emplace()).push_back(std::move(*folded));
        fold.reset();
        sweeps.pop_back();
        return true;
    };
    makeList({}, std::move(step), std::move(done));
}

void JobLists::rows(const JobQuery& query, const Outlet& outlet, Receiver<Done> done) {
    auto devices = query.sortColumn == JobColumns::Devices ? m_devices() : std::vector<Device>();
    const auto search =
        std::make_shared<RowSearch>(query, std::move(devices), m_store, m_journal, m_backends, m_summaries, outlet);
    workOn({[search] { return search->step(); }, std::move(done), outlet.isBehind});
}

void JobLists::makeList(JobList list, std::function<bool(JobList&)> step, Receiver<JobList> done,
                        std::function<bool()> mustWait) {
    const auto made = std::make_shared<JobList>(std::move(list));
    const Order order{
        [made, step = std::move(step)] { return step(*made); },
        [made, done = std::move(done)](const Status& whole) { done(whole ? Result(std::move(*made)) : whole.error()); },
        std::move(mustWait)};
    m_views.afterEstimates([this, order] { workOn(order); });
}

void JobLists::workOn(Order order) {
    const Result<bool> more = guarded("listing jobs", [&] {
        for (const Duration end = steadyClock() + listingSlice; steadyClock() < end && !order.isWaiting();) {
            if (!order.step())
                return false;
        }
        return true;
    });
    if (more && *more)
        m_orders.push_back(std::move(order));
    else
        order.done(more ? Status(Done{}) : more.error());
    scheduleNextSlice();
}

void JobLists::scheduleNextSlice() {
    if (m_orders.empty() || m_nextSlice.isPending())
        return;
    m_nextSlice.start(std::ranges::all_of(m_orders, &Order::isWaiting) ? listingSlice : Duration(), [this] {
        Order order = std::move(m_orders.front());
        m_orders.pop_front();
        workOn(std::move(order));
    });
}

} // namespace pitwall
