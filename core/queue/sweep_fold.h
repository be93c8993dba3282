#pragma once

#include "core/queue/job_view.h"

namespace pitwall {

/// Sums up a sweep's runs, in steps of well under a millisecond.
class SweepFold {
public:
    SweepFold(BatchId sweep, Store& store, JobViews& views)
        : m_sweep(sweep), m_store(store), m_views(views), m_batches(store.batchesOf(sweep)) {}

    BatchId sweep() const { return m_sweep; }
    /// Returns false once it is whole.
    bool step();
    /// Nothing if the sweep has no runs.
    std::optional<FoldedSweep> result();

private:
    BatchId m_sweep;
    Store& m_store;
    JobViews& m_views;
    /// Those that have yet to be summed up.
    std::vector<BatchId> m_batches;
    std::optional<Job> m_first;
    JobId m_reached{};
    SweepProgress m_progress;
};

} // namespace pitwall
