#pragma once

#include "core/queue/run_tracker.h"

namespace pitwall {

class Recorder;

/// Ends or requeues the user's own jobs that are idle, hung or have diverged, as the settings say. It warns halfway.
class Reclaimer {
public:
    Reclaimer(const Settings& settings, Store& store, const Journal& journal, JobQueue& queue, Backends& backends,
              const RunTracker& runs, HealthMonitor& health, const Recorder& recorder)
        : m_settings(settings), m_store(store), m_journal(journal), m_queue(queue), m_backends(backends), m_runs(runs),
          m_health(health), m_recorder(recorder) {}

    /// Call it once a second.
    void assess();

private:
    /// What it has been, as it follows "has been", if it is wasteful.
    std::optional<std::string> wasteOf(const RunTracker::Signs& signs, Duration patience) const;
    bool isNeeded(const JobRecord& job) const;
    bool wouldRequeue(const JobRecord& job) const;

    const Settings& m_settings;
    Store& m_store;
    const Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    const RunTracker& m_runs;
    HealthMonitor& m_health;
    const Recorder& m_recorder;

    struct Waste {
        /// By the steady clock. Only time that was watched counts, so a new engine begins again.
        Duration since{};
        std::optional<Duration> warnedAt;
    };
    std::map<JobId, Waste> m_wastes;
    /// By target, the job that was last reclaimed for one that waits.
    std::map<std::string, JobId> m_lastForNeed;
};

} // namespace pitwall
