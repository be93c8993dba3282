#pragma once

#include "core/queue/run_tracker.h"

namespace pitwall {

/// Deletes finished jobs with their logs, metrics and frozen code, on request and by the retention setting. It works a
/// page at a time, so that clearing a million jobs holds up no other.
class Retention {
public:
    Retention(EventLoop& loop, const StatePaths& paths, const Settings& settings, Store& store, Journal& journal,
              const JobQueue& queue, RunTracker& runs)
        : m_paths(paths), m_settings(settings), m_store(store), m_journal(journal), m_queue(queue), m_runs(runs),
          m_step(loop), m_hourly(loop), m_unlinking(loop) {}

    /// Throws ErrorException for an id that is not known.
    void clear(const ClearRequest& request, Receiver<Affected> done);
    /// Now, and then every hour.
    void applySetting();

private:
    struct Order {
        /// With none, all that finished before `before`.
        std::vector<JobId> named;
        TimePoint before;
        Receiver<Affected> done;
        JobId reached{};
        Affected cleared;
        /// The sweeps that are still going, and the jobs and sweeps on which an unfinished job depends, as far as the
        /// unfinished jobs up to `examined` show.
        std::set<std::string> inUse;
        JobId examined{};
    };
    using Page = std::vector<JobRecord>;

    void step();
    Page nextPage(Order& order);
    void addUnsaved(const Order& order, Page& page);
    void spareWhatIsInUse(Order& order, Page& page) const;
    void removeRows(Order& order, Page& page);
    void removeUnusedCode();
    void finishOrder(const Status& outcome);

    const StatePaths& m_paths;
    const Settings& m_settings;
    Store& m_store;
    Journal& m_journal;
    const JobQueue& m_queue;
    RunTracker& m_runs;
    std::deque<Order> m_orders;
    Timer m_step;
    Timer m_hourly;
    WorkLane m_unlinking;
};

} // namespace pitwall
