#pragma once

#include "core/targets/backend.h"

namespace pitwall {

/// Writes down who held each of a cluster's devices and how healthy it was, and reads that back with its readings.
class ClusterTimeline {
public:
    ClusterTimeline(const BackendContext& context, const TargetSnapshot& snapshot)
        : m_context(context), m_snapshot(snapshot) {}

    /// Adds what the snapshot shows now.
    void record();
    /// For while the cluster does not answer, which leaves a gap.
    void interrupt() { m_health.clear(), m_recordedAt = {}; }
    /// For one of our own attempts that has ended, perhaps unseen.
    void recordEnd(JobId job, const Job& outcome);
    /// The request's range is a whole number of its steps.
    void read(const HistoryRequest& request, Receiver<std::optional<Timeline>> done);

private:
    std::optional<Span> spanOf(JobId holder, TimePoint now) const;

    BackendContext m_context;
    const TargetSnapshot& m_snapshot;
    /// By device.
    std::map<std::string, Span> m_health;
    /// The spans that end then still hold.
    TimePoint m_recordedAt;
};

} // namespace pitwall
