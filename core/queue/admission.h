#pragma once

#include "core/monitor/device_monitor.h"
#include "core/protocol/submission_messages.h"
#include "core/queue/batch_plan.h"
#include "core/queue/job_queue.h"
#include "core/queue/reruns.h"

namespace pitwall {

/// Turns requests into stored jobs, all of a request or none, or refuses them with the reason. First each spec is
/// checked by its backend, which takes as long as it takes and holds up nothing else. Then, in one turn of the loop,
/// they are checked against the queue, stored and scheduled.
class Admission {
public:
    /// A further condition, from a layer above. It throws ErrorException to refuse.
    using Rule = std::function<void(const BatchPlan&)>;

    Admission(EventLoop& loop, const StatePaths& paths, Store& store, Journal& journal, JobQueue& queue,
              Backends& backends, DeviceMonitor& monitor, Rule rule);

    void submit(SubmitRequest request, Receiver<Submitted> done);
    void rerun(const RerunRequest& request, Receiver<Submitted> done);
    void preview(PreviewRequest request, Receiver<std::vector<Preview>> done);
    /// While it is set, every submission gets this answer.
    void setRefusal(std::optional<Error> why) { m_refusal = std::move(why); }

private:
    using Plans = std::vector<BatchPlan>;
    struct Checking;
    struct Purpose {
        /// Work out the first so many jobs of each batch.
        std::int64_t jobs = maxJobsPerSweep;
        bool consults = false;
        int nativeRuns = 0;
        bool freezes = true;
    };

    Plans draft(SubmitRequest request);
    void admit(const std::string& token, const std::function<Plans()>& draft, Purpose purpose,
               Receiver<Submitted> done);

    void check(Plans plans, Purpose purpose, Receiver<Plans> done);
    void checkNext(const std::shared_ptr<Checking>& checking);
    void freezeCode(const std::shared_ptr<Checking>& checking);
    void planJobs(const std::shared_ptr<Checking>& checking);
    void checkAgainstQueue(const Plans& plans);
    void checkAgainstQueue(const BatchPlan& plan);

    std::optional<Submitted> earlierAnswer(const std::string& token);
    Submitted commit(Plans plans, const std::string& token);
    bool startsAtOnce(const Plans& plans) const;

    EventLoop& m_loop;
    const StatePaths& m_paths;
    Store& m_store;
    Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    DeviceMonitor& m_monitor;
    Reruns m_reruns{m_store, m_journal, m_queue};
    Rule m_rule;
    std::optional<Error> m_refusal;
    WorkLane m_planning;
    WorkLane m_freezing;
};

} // namespace pitwall
