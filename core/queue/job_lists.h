#pragma once

#include "core/queue/job_view.h"

#include <deque>

namespace pitwall {

/// Puts lists of jobs together a few milliseconds at a time, and in turns, so that no list holds up the event loop or
/// another list. They cannot be read on another thread, as the store is locked to its one connection.
class JobLists {
public:
    JobLists(EventLoop& loop, Store& store, const Journal& journal, JobViews& views)
        : m_store(store), m_journal(journal), m_views(views), m_nextSlice(loop) {}

    void page(ListRequest request, Receiver<JobList> done);
    void show(std::vector<JobId> jobs, Receiver<JobList> done);

private:
    struct Order {
        /// Returns false once the list is whole.
        std::function<bool(JobList&)> step;
        JobList list;
        Receiver<JobList> done;
    };

    void begin(Order order);
    void workOn(Order order);
    void scheduleNextSlice();

    Store& m_store;
    const Journal& m_journal;
    JobViews& m_views;
    std::deque<Order> m_orders;
    Timer m_nextSlice;
};

} // namespace pitwall
