#pragma once

#include "core/queue/row_search.h"

#include <deque>

namespace pitwall {

/// Puts lists of jobs together a few milliseconds at a time, and in turns, so that no list holds up the event loop or
/// another list. They cannot be read on another thread, as the store is locked to its one connection.
class JobLists {
public:
    /// `devices` gives those of the targets too.
    JobLists(EventLoop& loop, Store& store, const Journal& journal, const Backends& backends, JobViews& views,
             JobSummaries& summaries, std::function<std::vector<Device>()> devices)
        : m_store(store), m_journal(journal), m_backends(backends), m_views(views), m_summaries(summaries),
          m_devices(std::move(devices)), m_nextSlice(loop) {}

    void page(ListRequest request, const Outlet& outlet, Receiver<JobList> done);
    void show(std::vector<JobId> jobs, std::vector<BatchId> sweeps, Receiver<JobList> done);
    void rows(const JobQuery& query, const Outlet& outlet, Receiver<Done> done);

private:
    struct Order {
        /// Returns false once the list is whole.
        std::function<bool()> step;
        Receiver<Done> done;
        std::function<bool()> mustWait;

        bool isWaiting() const { return mustWait && mustWait(); }
    };

    void makeList(JobList list, std::function<bool(JobList&)> step, Receiver<JobList> done,
                  std::function<bool()> mustWait = {});
    void workOn(Order order);
    void scheduleNextSlice();

    Store& m_store;
    const Journal& m_journal;
    const Backends& m_backends;
    JobViews& m_views;
    JobSummaries& m_summaries;
    std::function<std::vector<Device>()> m_devices;
    std::deque<Order> m_orders;
    Timer m_nextSlice;
};

} // namespace pitwall
