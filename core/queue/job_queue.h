#pragma once

#include "core/protocol/job_messages.h"
#include "core/queue/estimates.h"
#include "core/targets/backends.h"

#include <deque>
#include <span>

namespace pitwall {

/// Every unfinished job, on whatever target. It carries the scheduler's decisions out through the backends, and brings
/// back what happens there. Its methods throw ErrorException for bad input or a failing store.
class JobQueue final : public AttemptSink {
public:
    class Listener {
    public:
        /// Newly submitted, or left by the last engine.
        virtual void jobAdded(const JobRecord& job) = 0;
        /// It is about to be started here, or handed over to its target.
        virtual void jobDispatched(const JobRecord&) {}
        /// An attempt has got under way, here or on its target.
        virtual void jobStarted(const JobRecord&) {}
        /// The record still has that attempt's state and progress.
        virtual void attemptEnded(const JobRecord& job) = 0;
        /// A job that had started has reached its final state.
        virtual void jobFinished(const JobRecord& job) = 0;

    protected:
        ~Listener() = default;
    };

    JobQueue(EventLoop& loop, Journal& journal, Store& store, Backends& backends, Listener& listener);

    /// Schedules records that the store already has. They come in the order of their ids.
    void enqueue(std::vector<JobRecord> jobs);
    /// Nothing starts before the first call, by when every adopted job must have been enqueued.
    void setInventory(Inventory inventory);
    /// Returns the jobs that it applied to. Without a grace, each job has its own.
    std::vector<JobId> control(JobAction action, const std::vector<JobId>& jobs, std::optional<Duration> grace = {});
    /// Stops a job that runs, for a reason of Pitwall's own, or in order to queue it again.
    void stopFor(JobId job, StopCause cause);
    /// Those of the jobs that run. It throws for a shell, which cannot come back by itself.
    std::vector<JobId> stopAndRequeue(std::vector<JobId> jobs, std::optional<Duration> grace, bool holds);

    struct Revised {
        std::shared_ptr<const Batch> batch;
        /// Oldest first. They have had the same terms.
        std::vector<JobId> jobs;
    };
    /// Saves it, and schedules the jobs anew. The caller has seen to it that each can take it.
    void revise(const std::vector<Revised>& revisions);
    void setPaused(BatchId batch, bool isPaused) { dispatch(BatchPaused{batch, isPaused}); }
    /// For a job with a choice of targets.
    void place(JobId job, Destination placement) { dispatch(JobPlaced{job, std::move(placement)}); }
    void tell(RoomSought sought) { dispatch(std::move(sought)); }
    /// Whom a batch that has yet to be queued would pre-empt.
    std::vector<JobId> victimsOf(const Batch& batch);
    /// Who has claimed the free devices of this machine that it would take.
    std::optional<JobId> claimantAheadOf(const Batch& batch) { return m_scheduler.claimantAheadOf(termsOf(batch)); }
    /// Sends it to those of the jobs that run, and answers with them.
    void signal(const std::vector<JobId>& jobs, int number, Receiver<Affected> done);
    /// For a step that must not go ahead unless the kills are on disk. It throws if they are not.
    void killAndSave(const std::vector<JobId>& jobs);

    void progressed(JobId job, JobState state) override;
    void ended(JobId job, AttemptEnd end) override;
    void handedOver(JobId job) override { dispatch(JobHandedOver{job}); }
    void restarted(JobId job, AttemptEnd end) override;
    std::vector<JobId> unmetParents(JobId job) const override;

    /// The jobs that the ids name, oldest first. An id may also be a cluster's own, with or without "TARGET:" in front.
    /// Those that were started elsewhere are refused unless `foreignToo`.
    std::vector<JobId> resolve(const Selection& ids, bool foreignToo = false) const;
    /// Whether its meaning does not depend on any cluster.
    bool isOwnId(const std::string& id) const;
    /// The same jobs, by ids of that kind.
    Selection inOwnIds(const Selection& ids) const;
    /// Of any job, also one that was started elsewhere.
    std::optional<JobState> stateOf(JobId job) const;
    /// It has succeeded, or was stopped early: either is how it was meant to end.
    bool endedAsMeant(JobId job) const;
    std::vector<JobId> unfinishedJobs() const;
    bool hasWork() const { return m_scheduler.hasWork(); }
    /// Those that this queue hands out, with their holders.
    std::vector<Device> devices() const;
    const Scheduler& scheduler() const { return m_scheduler; }

    /// See Estimates.
    const Forecast& forecast() { return m_estimates.latest(); }
    void afterForecast(Task task) { m_estimates.afterRefresh(std::move(task)); }
    /// How long a family's unfinished work will take, if that is above the limit.
    std::optional<Duration> familyWaitAbove(const std::string& family, Duration limit);
    void takeProgress(ProgressReported progress) { dispatch(std::move(progress)); }
    void takeScore(const ScoreRequest& score);

private:
    Backend& backendOf(JobId job) { return m_backends.of(*m_journal.live(job)->batch); }
    BatchTerms termsOf(const Batch& batch);

    std::vector<JobId> jobsCalled(const std::string& id) const;
    void recall(const std::string& family);
    std::string familyForEstimates(const Batch& batch);
    /// Those that are unfinished, and the first that has ended without success.
    std::pair<std::vector<JobId>, std::optional<JobId>> parentsOf(const Batch& batch) const;
    void enqueueBatch(std::span<JobRecord> jobs);
    void start(const StartJob& action);
    void stop(JobId job, std::optional<Duration> grace);
    void stopOnceSaved(JobId job);
    void unplace(JobId job);
    void addMember(JobRecord job, JobsAdded& added);

    void dispatch(SchedulerEvent event, std::optional<Duration> grace = {});
    void carryOut(const Action& action, std::optional<Duration> grace);
    void saveAttempt(const JobRecord& job);
    void drop(const DropJob& action);
    void requeue(const QueueJob& action);

    EventLoop& m_loop;
    Journal& m_journal;
    Store& m_store;
    Backends& m_backends;
    Listener& m_listener;
    Scheduler m_scheduler;

    /// Those that came up while earlier ones were being carried out.
    std::deque<std::pair<SchedulerEvent, std::optional<Duration>>> m_events;
    bool m_dispatching = false;

    Estimates m_estimates{m_loop, m_scheduler};
};

} // namespace pitwall
