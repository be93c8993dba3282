#pragma once

#include "core/queue/batch_plan.h"
#include "core/queue/job_queue.h"

namespace pitwall {

/// How a rerun stands to the jobs that it repeats. It is a new job with a new id. If it repeats a sweep's failed run,
/// it takes that one's place in the sweep; and it comes after the reruns of its parents.
class Reruns {
public:
    /// The ids of the jobs and sweeps that one request has repeated so far, with those of their reruns.
    using Successors = std::map<std::string, std::string>;

    Reruns(Store& store, const Journal& journal, const JobQueue& queue)
        : m_store(store), m_journal(journal), m_queue(queue) {}

    std::vector<BatchPlan> draft(const RerunRequest& request);
    /// Within the transaction, just before and just after the plan is stored.
    void prepare(BatchPlan& plan, const Successors& successors);
    void record(const BatchPlan& plan, const Batch& stored, Successors& successors);

private:
    bool hasFailed(JobId job) const;
    JobId latestRerunOf(JobId job);

    Store& m_store;
    const Journal& m_journal;
    const JobQueue& m_queue;
};

} // namespace pitwall
