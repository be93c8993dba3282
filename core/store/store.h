#pragma once

#include "core/model/event.h"
#include "core/model/machine.h"
#include "core/store/database.h"
#include "core/store/records.h"
#include <functional>

namespace pitwall {

/// Everything that one engine keeps. A committed transaction has been synced. Failures throw ErrorException.
class Store {
public:
    explicit Store(const std::string& path);

    template <class Steps>
    void transaction(Steps&& steps) {
        m_database.transaction(std::forward<Steps>(steps));
    }

    /// It outlives the process, but not a power cut, until `sync` or the next transaction.
    void unsyncedTransaction(const std::function<void()>& steps);
    void sync() { m_database.sync(); }

    std::int64_t addSubmitter(const Submitter& submitter);
    Submitter submitter(std::int64_t id);

    /// Gives the batch its id. `token` is the request's.
    std::shared_ptr<const Batch> addBatch(Batch batch, const std::string& token);
    /// Null when there is none.
    std::shared_ptr<const Batch> batch(BatchId id);
    std::vector<BatchId> batchesWithToken(const std::string& token);
    std::vector<BatchId> latestBatches(int limit);

    /// For a new store: the next job's id is above `last`.
    void continueAfter(JobId last);
    JobId addJob(const JobRecord& job);
    void updateJob(const JobRecord& job);
    std::optional<JobRecord> job(JobId id);
    std::optional<JobState> stateOf(JobId id);
    /// Newest first.
    std::vector<JobRecord> jobsBefore(std::optional<JobId> id, int limit);
    /// Oldest first, as are the next.
    std::vector<JobRecord> unfinishedJobs();
    std::vector<JobId> jobsOf(BatchId id);
    std::int64_t countJobs(BatchId id, JobState state);

    /// Oldest first.
    std::vector<JobRecord> finishedJobsAfter(JobId id, int limit);
    /// With its submission, if it is the last job of that.
    void removeJob(const JobRecord& job);
    void removeUnusedSubmitters();

    std::map<std::string, JobSpec> templates();
    void saveTemplate(const std::string& name, const JobSpec& spec);
    void removeTemplate(const std::string& name);

    std::vector<ThroughputRecord> throughputOf(const std::string& family);
    void saveThroughput(const ThroughputRecord& record);

    void saveEvent(const EventRecord& record);
    void removeEvent(EventId id);
    std::vector<EventRecord> events();

    Settings settings();
    void saveSettings(const Settings& settings);

private:
    std::vector<JobRecord> readJobs(Query rows);
    std::shared_ptr<const Batch> share(Batch batch);

    Database m_database;
    /// Lets all of a batch's jobs share one copy of it.
    std::map<BatchId, std::weak_ptr<const Batch>> m_sharedBatches;
    std::size_t m_sweepSharedBatchesAt = 1024;
};

} // namespace pitwall
