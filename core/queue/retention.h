#pragma once

#include "core/queue/job_queue.h"

namespace pitwall {

/// Deletes finished jobs and their logs, on request and by the retention setting. It works a page at a time, so that
/// clearing a million jobs holds up no other.
class Retention {
public:
    using Receiver = std::function<void(Result<Affected>)>;

    Retention(EventLoop& loop, JobQueue& queue) : m_queue(queue), m_step(loop), m_retention(loop) { applyRetention(); }

    /// Throws ErrorException for an id that is not known.
    void clear(const ClearRequest& request, Receiver done);
    /// Now, and then every hour.
    void applyRetention();

private:
    struct Order {
        /// With none, all that finished before `before`.
        std::vector<JobId> named;
        TimePoint before;
        Receiver done;
        JobId reached{};
        Affected cleared;
    };

    void step();
    std::vector<JobRecord> nextPage(Order& order);
    void remove(std::vector<JobRecord> page, Order& order);

    JobQueue& m_queue;
    Timer m_step;
    Timer m_retention;
    std::deque<Order> m_orders;
};

} // namespace pitwall
