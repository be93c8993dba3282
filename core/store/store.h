#pragma once

#include "core/model/job_filter.h"
#include "core/model/machine.h"
#include "core/model/usage.h"
#include "core/store/damage.h"
#include "core/store/database.h"
#include "core/store/records.h"

#include <functional>
#include <set>

namespace pitwall {

struct StoredSettings;

/// Everything that one engine keeps. A committed transaction has been synced. Failures throw ErrorException.
///
/// A row that cannot be read costs only itself: a job reads as lost, a batch as a stand-in, and the settings as those
/// of a drained machine; a template, an event or a target is left out. The next transaction first saves its text.
class Store {
public:
    explicit Store(const std::string& path);

    void transaction(const std::function<void()>& steps);

    /// It outlives the process, but not a power cut, until `sync` or the next transaction.
    void unsyncedTransaction(const std::function<void()>& steps);
    void sync() { m_database.sync(); }
    /// It is told of each damaged row once, also of those found so far. It must not use the store before it returns.
    void reportDamageTo(std::function<void(const Damage&)> receiver);

    std::int64_t addSubmitter(const Submitter& submitter);
    Submitter submitter(std::int64_t id);

    /// Gives the batch its id. `token` is the request's.
    std::shared_ptr<const Batch> addBatch(Batch batch, const std::string& token);
    /// Null when there is none.
    std::shared_ptr<const Batch> batch(BatchId id, std::int64_t revision = 0);
    /// Gives it the next number. It is stored only by `saveRevision`, whose `jobs` are sorted.
    std::shared_ptr<const Batch> newRevision(Batch batch);
    void saveRevision(const Batch& revision, const std::vector<JobId>& jobs);
    /// What a sweep is as a whole: as it was submitted, with the edits that named it and none of a single run's.
    JobSpec specOf(BatchId sweep);
    void saveSpec(BatchId sweep, const JobSpec& spec);
    /// The form that a batch takes on one of its places, or the batch itself if it has no such.
    std::shared_ptr<const Batch> placed(const std::shared_ptr<const Batch>& batch, const std::string& target);
    Annotations annotationsOf(JobId job);
    Annotations annotationsOf(BatchId sweep);
    /// These two lay it over what is there.
    void annotate(JobId job, const Annotations& annotations);
    void annotate(BatchId sweep, const Annotations& annotations);
    bool hasEdits();
    /// Whether the job may have been revised or annotated.
    bool mayBeEdited(const JobStub& job);
    std::vector<BatchId> batchesWithToken(const std::string& token);
    std::vector<BatchId> latestBatches(int limit);
    /// For most batches of one job: text that has all of that job's keywords, and is far cheaper to read.
    std::optional<std::string> keywordsOfSingle(BatchId id);

    /// For a new store: the next job's id is above `last`.
    void continueAfter(JobId last);
    JobId addJob(const JobRecord& job);
    /// The highest that has ever been given out.
    JobId lastJobId();
    void updateJob(const JobRecord& job);
    std::optional<JobRecord> job(JobId id);
    std::optional<JobState> stateOf(JobId id);
    /// Newest first.
    std::vector<JobRecord> jobsBefore(std::optional<JobId> id, int limit);
    /// Oldest first, as are the next.
    std::vector<JobRecord> unfinishedJobs();
    std::vector<JobId> jobsOf(BatchId id);
    std::int64_t countJobs(BatchId id, JobState state);

    /// The sweep's own batch, and those of the reruns that have joined it.
    std::vector<BatchId> batchesOf(BatchId sweep);
    /// Its jobs, with reruns in place of those that they replace.
    std::vector<JobId> runsOf(BatchId sweep);
    void saveRerun(JobId original, Rerun rerun);
    std::optional<Rerun> rerunOf(JobId original);

    /// Newest first: the finished jobs in these states, or with none in any, and all the unfinished ones.
    std::vector<JobStub> stubsBefore(JobId id, const std::vector<JobState>& states, int limit);
    std::vector<JobStub> stubsIn(JobRange range, int limit);
    /// Oldest first.
    std::vector<JobStub> stubsOf(BatchId id, JobId after, int limit);
    /// An id below which no job has finished since then. It is not the highest such id if very many have.
    JobId noneFinishedSinceBefore(TimePoint since);

    /// Newest first, while `visit` returns true.
    void visitSummaries(JobRange range, const std::function<bool(JobId, std::string_view)>& visit);
    void saveSummary(JobId job, std::string_view bytes);
    /// The sweep that a batch's jobs are runs of, mostly without reading its body.
    std::optional<BatchId> sweepOf(BatchId batch);
    std::set<BatchId> sweepsWithReruns();
    /// Empty if the batch has no jobs left.
    JobRange rangeOf(BatchId batch);
    /// Latest first.
    std::vector<JobEnd> endsBefore(JobEnd end, int limit);

    void saveAttempt(JobId job, const JobAttempt& attempt);
    std::vector<JobAttempt> attemptsOf(JobId job);
    /// The jobs that a cluster calls so, or whose array it does. Newest first.
    std::vector<JobId> jobsCalled(const std::string& idOnTarget);

    /// An attempt on its way to the ledger, which is another file.
    struct Unbooked {
        std::int64_t row = 0;
        JobId job{};
        int attempt = 0;
        /// Absent for an attempt from before there was a ledger.
        std::optional<UsageEntry> entry;
    };
    void addUnbooked(const UsageEntry& entry);
    /// Oldest first.
    std::vector<Unbooked> unbooked(int limit);
    void removeUnbooked(std::int64_t lastRow);

    /// These two pass over a job that has been cleared.
    void saveTraining(JobId job, const TrainingSummary& summary);
    void saveCode(const std::vector<JobId>& jobs, const CodeState& code);
    std::optional<TrainingSummary> trainingOf(JobId job);
    /// Of the runs that succeeded, as JSON.
    std::vector<std::pair<JobId, std::string>> trainingTextsOf(BatchId sweep);
    CodeState codeOf(JobId job);
    std::int64_t countVersionsOfCode(BatchId sweep);
    std::int64_t countStoppedEarly(BatchId id);
    std::set<std::string> snapshotsInUse();

    /// Oldest first.
    std::vector<JobRecord> finishedJobsAfter(JobId id, int limit);
    /// With its attempts, and with its submission if it is the last job of that.
    void removeJob(const JobRecord& job);
    void removeUnusedSubmitters();

    std::map<std::string, JobSpec> templates();
    void saveTemplate(const std::string& name, const JobSpec& spec);
    void removeTemplate(const std::string& name);

    std::vector<ThroughputRecord> throughputOf(const std::string& family);
    void saveThroughput(const ThroughputRecord& record);

    /// Those that Prometheus is given, by series.
    std::map<std::string, double> counters();
    void saveCounter(const std::string& series, double value);

    void saveEvent(const EventRecord& record);
    void removeEvent(EventId id);
    std::vector<EventRecord> events();

    Settings settings();
    void saveSettings(const Settings& settings);

private:
    JobRecord readJob(const Query& row);
    std::vector<JobRecord> readJobs(Query rows);
    void readStubs(Query rows, std::vector<JobStub>& stubs) const;
    std::shared_ptr<const Batch> standInFor(BatchId id, std::int64_t revision, std::string_view body);
    Annotations annotationsAt(std::int64_t subject);
    void annotateAt(std::int64_t subject, const Annotations& annotations);
    std::shared_ptr<const Batch> share(Batch batch);
    StoredSettings storedSettings();

    void noteDamage(Damage damage);
    void keepDamage();
    void saveLosses();

    Database m_database;
    /// Lets all of a batch's jobs share one copy of it.
    /// The key's text is its place, if it is on one.
    std::map<std::tuple<BatchId, std::int64_t, std::string>, std::weak_ptr<const Batch>> m_sharedBatches;
    /// Without these a walk through a finished sweep would parse all of its values again for each run.
    std::array<std::shared_ptr<const Batch>, 4> m_lastRead;
    std::size_t m_batchesRead = 0;
    std::int64_t m_lastRevision = 0;
    std::size_t m_sweepSharedBatchesAt = 1024;

    std::set<std::pair<Damage::Source, std::string>> m_seenDamage;
    std::vector<Damage> m_unkeptDamage;
    std::vector<Damage> m_unreportedDamage;
    std::function<void(const Damage&)> m_damageReceiver;
    /// Jobs that have been read as lost, and whose rows do not say so yet.
    std::map<JobId, JobRecord> m_unsavedLosses;
};

} // namespace pitwall
