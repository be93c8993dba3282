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
    /// Checks an edited batch as if it were new, and stores nothing.
    void review(BatchPlan plan, Receiver<BatchPlan> done);

    /// While it is set, every submission gets this answer.
    void setRefusal(std::optional<Error> why) { m_refusal = std::move(why); }

private:
    using Plans = std::vector<BatchPlan>;
    struct Purpose {
        /// Work out the first so many jobs of each batch.
        std::int64_t jobs = maxJobsPerSweep;
        bool consults = false;
        int nativeRuns = 0;
        bool freezes = true;
    };

    /// A request whose specs are with their backends, one after the other.
    struct Checking {
        Plans plans;
        Purpose purpose;
        /// Empty once it has been called.
        Receiver<Plans> done;
        Timer deadline;
        std::size_t next = 0;
        int consulted = 0;
        std::int64_t jobCount = 0;

        void finish(Result<Plans> result) {
            deadline.cancel();
            if (done)
                std::exchange(done, nullptr)(std::move(result));
        }
        void refuse(Error error);
    };

    Plans draft(SubmitRequest request);
    void admit(const std::string& token, const std::function<Plans()>& draft, Purpose purpose,
               Receiver<Submitted> done);

    void check(Plans plans, Purpose purpose, Receiver<Plans> done);
    void checkNext(const std::shared_ptr<Checking>& checking);
    /// Has the target of `spec`, which is the plan's or one of its choice, look at that.
    void consult(const std::shared_ptr<Checking>& checking, JobSpec spec, Receiver<Checked> done);
    /// From that one of the plan's choice of targets on.
    void checkPlaces(const std::shared_ptr<Checking>& checking, std::size_t next);
    void checkPlacesAgainstQueue(BatchPlan& plan);
    void freezeCode(const std::shared_ptr<Checking>& checking);
    void planJobs(const std::shared_ptr<Checking>& checking);
    void checkAgainstQueue(Plans& plans);
    void checkAgainstQueue(BatchPlan& plan);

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
