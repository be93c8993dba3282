#pragma once

#include "core/display/prometheus_text.h"
#include "core/store/store.h"

namespace pitwall {

/// Prometheus's counters of how jobs ended and how long they waited. They outlive the engine, and cleared jobs.
class JobCounters {
public:
    explicit JobCounters(Store& store) : m_store(store), m_counts(store.counters()) {}

    /// If it has started, an earlier engine has counted its wait.
    void adopt(const JobRecord& job);
    /// For each write of a job. A finished one is written once.
    void count(const JobRecord& job);
    /// Call it before showing them, or a crash could make one go down. It throws ErrorException.
    void save();
    void addTo(PrometheusText& text) const;

private:
    void countWait(const std::string& target, double seconds);
    void increase(const std::string& series, double amount);

    Store& m_store;
    /// By series, as Prometheus writes it.
    std::map<std::string, double> m_counts;
    std::set<std::string> m_unsaved;
    std::set<JobId> m_started;
};

} // namespace pitwall
