#pragma once

#include "core/protocol/steering_messages.h"
#include "core/queue/admission.h"

#include <list>

namespace pitwall {

/// Changes jobs that are queued already. An edit goes in three steps:
///
/// 1. Each new spec is checked as a submission is, while the queue goes on.
/// 2. Jobs that a target has are changed in their places where it allows that, and are otherwise taken back.
/// 3. In one turn of the loop, each job that can still take the edit gets it. So an edit never crosses a start.
class JobEditor {
public:
    JobEditor(EventLoop& loop, Store& store, Journal& journal, JobQueue& queue, Backends& backends,
              Admission& admission)
        : m_loop(loop), m_store(store), m_journal(journal), m_queue(queue), m_backends(backends),
          m_admission(admission) {}

    /// `done` is called when the change has been made, which is before it is on disk.
    void edit(EditRequest request, Receiver<Edited> done);

private:
    /// What becomes of the jobs that have the same terms now.
    struct Change {
        std::shared_ptr<const Batch> old;
        JobFieldKeys fields;
        Batch forWaiting;
        /// Only what can still change.
        JobFieldKeys liveFields;
        bool anyWaits = false;
    };

    struct Edit {
        EditRequest request;
        Receiver<Edited> done;
        /// Both are sorted. The second has those that were not named through their sweep.
        std::vector<JobId> jobs;
        std::vector<JobId> named;
        std::set<BatchId> batches;
        std::map<const Batch*, Change> changes;
        std::vector<std::string> warnings;
        /// Those that their target has changed, and whether they were still waiting then.
        std::map<JobId, bool> amended;
        std::vector<JobId> withdrawn;
        std::map<JobId, Error> refusals;
        int unanswered = 0;
        bool hasPaused = false;
        Duration deadline{};
        std::optional<Timer> timer;

        void warn(const std::string& warning);
    };
    using Ongoing = std::shared_ptr<Edit>;

    void begin(const Ongoing& edit);
    void plan(Edit& edit);
    static void requireWholeSweep(const Change& change, const EditRequest& request);
    void checkNext(const Ongoing& edit, std::map<const Batch*, Change>::iterator next);
    void checkParents(const Edit& edit) const;
    void reachTargets(const Ongoing& edit);
    void amendOrWithdraw(const Ongoing& edit, std::vector<JobId> jobs);
    void awaitTargets(const Ongoing& edit);
    Edited commit(Edit& edit);
    /// Jobs by their terms, and by whether they take all of the edit.
    using Groups = std::map<std::pair<const Batch*, bool>, std::vector<JobId>>;
    void revise(Edit& edit, const Groups& groups);
    void reviseSweeps(const EditRequest& request);
    void annotate(const Edit& edit);
    /// Runs a step, and ends the edit if that throws.
    void attempt(const Ongoing& edit, const Task& step);
    void finish(const Ongoing& edit, Result<Edited> result);
    /// Null for a job that has finished.
    const JobRecord* unfinished(JobId job) const;

    EventLoop& m_loop;
    Store& m_store;
    Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    Admission& m_admission;
    /// Edits of one batch go one after the other.
    std::set<BatchId> m_busy;
    std::list<Ongoing> m_postponed;
};

} // namespace pitwall
