#pragma once

#include "core/model/usage.h"
#include "core/targets/backend.h"

namespace pitwall {

/// The backend of each target, and what they add up to.
class Backends {
public:
    /// It gives null for a kind of target that this version does not know.
    using Factory = std::function<std::unique_ptr<Backend>(const Target&)>;

    struct Closer {
        void operator()(Backends* backends) const;
    };
    /// The backends last as long as this does.
    using Opening = std::unique_ptr<Backends, Closer>;

    /// Backends report to the queue, which is built on this object. So they come in a second step, before any other.
    [[nodiscard]] Opening open(const BackendContext& context, std::unique_ptr<Backend> local, Factory factory);
    /// The jobs that a changed or removed target had been given go to whatever takes its place.
    void setTargets(const std::vector<Target>& targets);

    /// Null unless there is a target of that name.
    Backend* find(const std::string& target);
    Backend& of(const Batch& batch);
    /// Of an unfinished job, or of one that was started elsewhere. Null for any other.
    Backend* of(JobId job);

    /// These run `task` once the targets have been heard from, or have had a few seconds: all of them, or those with a
    /// queue of their own.
    void afterFirstAnswers(Task task);
    void afterFirstAnswersOfQueues(Task task);
    /// The same for somebody who wants to see all of every target.
    void look(Task task);
    void lookAtQueues(Task task);
    /// The same, and for the readings of every device that can have any.
    void lookAtReadings(Task task);
    void refresh(const NodeChangeRequest& change);
    void saveHistories();

    /// Of all but this machine.
    std::vector<const TargetSnapshot*> snapshots() const;
    std::vector<TargetStatus> statuses() const;
    void addDevicesTo(Machine& machine) const;
    const Job* foreignJob(JobId job) const;
    /// Oldest first.
    std::vector<Job> foreignJobs() const;
    /// Those that a cluster calls so, or whose array it does. Without `target`, on any.
    std::vector<const Job*> foreignJobsCalled(const std::string& idOnTarget,
                                              const std::optional<std::string>& target) const;
    bool hasHandedOver() const;
    std::vector<JobId> handedOver() const;
    /// Jobs that the scheduler has let go, but that have not started.
    std::int64_t countWaiting() const;

    /// `done` gets a failure if there was any.
    void cancelForeign(const std::vector<JobId>& jobs, Duration grace, Receiver<Done> done);
    /// Of one target or of all. `done` gets a sentence for each whose accounting could not be had.
    void importAccounting(const UsageQuery& query, TimePoint fresh, Receiver<std::vector<std::string>> done);
    /// Lays the targets' own history over the timeline.
    void completeHistory(HistoryRequest request, Timeline timeline, Receiver<Timeline> done);

private:
    void afterEach(void (Backend::*step)(Task), bool queuesOnly, Task task);

    const Journal* m_journal = nullptr;
    Factory m_factory;
    std::unique_ptr<Backend> m_local;
    std::unique_ptr<Backend> m_removed;
    std::map<std::string, std::unique_ptr<Backend>> m_targets;
};

} // namespace pitwall
