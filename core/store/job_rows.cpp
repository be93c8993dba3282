// The part of Store that holds submissions, their jobs and the attempts of those.

#include "core/store/store.h"

#include "core/base/json.h"
#include "core/model/sweep.h"

#include <algorithm>

namespace pitwall {
namespace {

template <class Id>
std::vector<Id> readIds(Query rows) {
    std::vector<Id> ids;
    while (rows.next())
        ids.push_back(Id{rows.integer(0)});
    return ids;
}

std::optional<std::int64_t> timeColumn(std::optional<TimePoint> time) {
    return time ? std::optional(time->time_since_epoch().count()) : std::nullopt;
}

std::optional<TimePoint> timeIn(const Query& row, int column) {
    return row.isNull(column) ? std::nullopt : std::optional(TimePoint(Duration(row.integer(column))));
}

std::optional<int> smallNumberIn(const Query& row, int column) {
    return row.isNull(column) ? std::nullopt : std::optional(static_cast<int>(row.integer(column)));
}

std::optional<std::string> textIn(const Query& row, int column) {
    return row.isNull(column) ? std::nullopt : std::optional(std::string(row.text(column)));
}

std::vector<std::string> devicesIn(const Query& row, int column) {
    return row.isNull(column) ? std::vector<std::string>()
                              : decode<std::vector<std::string>>(row.text(column)).valueOr({});
}

std::string devicesText(const std::vector<std::string>& devices) {
    return devices.empty() ? std::string() : encode(devices);
}

std::string detailText(const JobRecord& job) {
    return job.storedDetail ? encode(*job.storedDetail) : std::string();
}

/// Nothing unless it is a state that is stored, and the row's two columns agree.
std::optional<JobState> stateIn(const Query& row, int column) {
    const auto state = enumNamed<JobState>(row.text(column));
    const bool isSound = state && state != JobState::Unknown && isFinished(*state) == (row.integer(column + 1) != 0);
    return isSound ? state : std::nullopt;
}

bool describesRuns(const JobSpec& spec) {
    return (!spec.command.empty() || !spec.lines.empty()) && runCount(spec) > 0;
}

/// Whether it has what an engine needs to go on with the job.
bool isWhole(const JobRecord& job) {
    const JobDetail& detail = job.detail();
    return job.position >= 0 && job.position < runCount(job.batch->spec) &&
           (!isActive(job.state) || job.batch->ownQueue || detail.run);
}

} // namespace

std::shared_ptr<const Batch> Store::addBatch(Batch batch, const std::string& token) {
    m_database.execute(
        "INSERT INTO batches (token, submitter, body, keywords, sweep, snapshot) VALUES (?, ?, ?, ?, ?, ?)", token,
        batch.submitterId, encode(batch),
        runCount(batch.spec) == 1 && describesRuns(batch.spec) ? keywordsOf(batch.spec, 0) : "",
        batch.joins ? std::optional(numberOf(*batch.joins)) : std::nullopt,
        batch.spec.snapshot ? batch.spec.snapshot->id() : "");
    batch.id = BatchId{m_database.lastInsertedId()};
    return share(std::move(batch));
}

std::shared_ptr<const Batch> Store::batch(BatchId id, std::int64_t revision) {
    if (const auto shared = m_sharedBatches.find({id, revision, {}});
        shared != m_sharedBatches.end() && !shared->second.expired())
        return shared->second.lock();
    Query row = revision == 0 ? m_database.query("SELECT submitter, body FROM batches WHERE id = ?", numberOf(id))
                              : m_database.query("SELECT submitter, revisions.body FROM batches JOIN revisions ON "
                                                 "batch = id WHERE id = ? AND number = ?",
                                                 numberOf(id), revision);
    const std::string_view body = row.next() ? row.text(1) : "";
    auto loaded = decode<Batch>(body);
    if (!loaded || !describesRuns(loaded->spec))
        return standInFor(id, revision, body);
    loaded->id = id;
    loaded->revision = revision;
    loaded->submitterId = row.integer(0);
    auto shared = share(std::move(*loaded));
    if (shared->jobCount > 1)
        m_lastRead.at(m_batchesRead++ % m_lastRead.size()) = shared;
    return shared;
}

std::shared_ptr<const Batch> Store::standInFor(BatchId id, std::int64_t revision, std::string_view body) {
    const std::vector<JobId> jobs = jobsOf(id);
    if (jobs.empty())
        return nullptr;
    noteDamage({Damage::Source::Batch, std::to_string(numberOf(id)), std::string(body), jobs.front()});
    // The nearest time that is known keeps it in its place among the others.
    const Duration submittedAt(m_database.number(
        "SELECT coalesce(started_at, finished_at) FROM jobs WHERE id <= ? AND finished_at IS NOT NULL ORDER BY id DESC",
        numberOf(jobs.front())));
    return share({.id = id,
                  .spec = {.name = "(unreadable)", .command = {"?"}},
                  .submittedAt = TimePoint(submittedAt),
                  .jobCount = std::ssize(jobs),
                  .damaged = true,
                  .revision = revision});
}

std::shared_ptr<const Batch> Store::share(Batch batch) {
    if (m_sharedBatches.size() >= m_sweepSharedBatchesAt) {
        std::erase_if(m_sharedBatches, [](const auto& entry) { return entry.second.expired(); });
        m_sweepSharedBatchesAt = 2 * m_sharedBatches.size() + 1024;
    }
    auto shared = std::make_shared<const Batch>(std::move(batch));
    m_sharedBatches[{shared->id, shared->revision, shared->unplaced ? shared->spec.targetName() : ""}] = shared;
    return shared;
}

std::vector<BatchId> Store::batchesWithToken(const std::string& token) {
    return readIds<BatchId>(m_database.query("SELECT id FROM batches WHERE token = ? ORDER BY id", token));
}

std::vector<BatchId> Store::latestBatches(int limit) {
    return readIds<BatchId>(m_database.query("SELECT id FROM batches ORDER BY id DESC LIMIT ?", std::int64_t{limit}));
}

std::optional<std::string> Store::keywordsOfSingle(BatchId id) {
    Query row = m_database.query("SELECT keywords FROM batches WHERE id = ?", numberOf(id));
    return row.next() ? textIn(row, 0) : std::nullopt;
}

void Store::continueAfter(JobId last) {
    m_database.execute("INSERT INTO sqlite_sequence VALUES ('jobs', ?)", numberOf(last));
}

JobId Store::lastJobId() {
    return JobId{m_database.number("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'")};
}

JobId Store::addJob(const JobRecord& job) {
    const JobProgress& progress = job.detail().progress;
    m_database.execute("INSERT INTO jobs (batch, position, workload, state, finished, detail, started_at, finished_at, "
                       "devices) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       numberOf(job.batch->id), job.position, job.workload, nameOf(job.state),
                       std::int64_t{isFinished(job.state)}, detailText(job), timeColumn(progress.startedAt),
                       timeColumn(progress.finishedAt), isActive(job.state) ? devicesText(progress.devices) : "");
    return JobId{m_database.lastInsertedId()};
}

void Store::updateJob(const JobRecord& job) {
    const JobProgress& progress = job.detail().progress;
    m_database.execute("UPDATE jobs SET state = ?, finished = ?, detail = ?, started_at = ?, finished_at = ?, "
                       "devices = ?, id_on_target = ? WHERE id = ?",
                       nameOf(job.state), std::int64_t{isFinished(job.state)}, detailText(job),
                       timeColumn(progress.startedAt), timeColumn(progress.finishedAt),
                       isActive(job.state) ? devicesText(progress.devices) : "",
                       job.detail().handover ? job.detail().handover->id : std::nullopt, numberOf(job.id));
}

std::vector<JobId> Store::jobsCalled(const std::string& idOnTarget) {
    std::vector<JobId> jobs;
    for (Query rows = m_database.query("SELECT id FROM jobs WHERE id_on_target = ?1 UNION ALL SELECT id FROM jobs "
                                       "WHERE id_on_target BETWEEN ?1 || '_0' AND ?1 || '_:' ORDER BY 1 DESC",
                                       idOnTarget);
         rows.next();)
        jobs.push_back(JobId{rows.integer(0)});
    return jobs;
}

#define SELECT_JOBS                                                                                                    \
    "SELECT id, batch, position, workload, state, finished, detail, started_at, finished_at, devices, "                \
    "(SELECT revision FROM revised_jobs WHERE revised_jobs.batch = jobs.batch AND first_job <= jobs.id "               \
    "ORDER BY first_job DESC LIMIT 1) FROM jobs "

JobRecord Store::readJob(const Query& row) {
    const auto state = stateIn(row, 4);
    JobRecord job{JobId{row.integer(0)}, batch(BatchId{row.integer(1)}, row.integer(10)), row.integer(2), row.real(3),
                  state.value_or(JobState::Lost)};
    bool isReadable = state.has_value();
    if (!row.isNull(6)) {
        auto detail = decode<JobDetail>(row.text(6));
        isReadable &= static_cast<bool>(detail);
        job.editDetail() = detail ? std::move(*detail)
                                  : JobDetail{.progress = {.devices = devicesIn(row, 9),
                                                           .startedAt = timeIn(row, 7),
                                                           .finishedAt = timeIn(row, 8)}};
    }
    if (const auto& placement = job.detail().placement)
        job.batch = placed(job.batch, placement->target);
    if (isReadable && (job.batch->damaged ? isFinished(job.state) : isWhole(job)))
        return job;

    if (!isReadable || !job.batch->damaged) {
        noteDamage({Damage::Source::Job, toString(job.id),
                    fmt::format("{} {} {}", job.position, row.text(4), row.text(6)), job.id});
    }
    JobProgress progress = job.detail().progress;
    progress.pid.reset();
    if (!progress.finishedAt)
        progress.finishedAt = row.integer(5) == 0 ? wallClock() : progress.startedAt.value_or(job.batch->submittedAt);
    progress.causeKind = CauseKind::DamagedRecord;
    progress.cause = "Its record could not be read, so its outcome is unknown.";
    job.editDetail() = {.progress = progress};
    job.state = JobState::Lost;
    job.position = std::clamp<std::int64_t>(job.position, 0, runCount(job.batch->spec) - 1);
    m_unsavedLosses.try_emplace(job.id, JobRecord{job.id, job.batch, job.position, job.workload, job.state,
                                                  std::make_unique<JobDetail>(job.detail())});
    return job;
}

void Store::saveLosses() {
    for (const auto& [id, job] : m_unsavedLosses) {
        updateJob(job);
        m_database.execute("UPDATE jobs SET position = ? WHERE id = ?", job.position, numberOf(id));
    }
}

std::vector<JobRecord> Store::readJobs(Query rows) {
    std::vector<JobRecord> jobs;
    while (rows.next())
        jobs.push_back(readJob(rows));
    return jobs;
}

std::optional<JobRecord> Store::job(JobId id) {
    Query row = m_database.query(SELECT_JOBS "WHERE id = ?", numberOf(id));
    return row.next() ? std::optional(readJob(row)) : std::nullopt;
}

std::vector<JobRecord> Store::jobsBefore(std::optional<JobId> id, int limit) {
    return readJobs(m_database.query(SELECT_JOBS "WHERE id < ? ORDER BY id DESC LIMIT ?",
                                     numberOf(id.value_or(JobId{INT64_MAX})), std::int64_t{limit}));
}

std::vector<JobRecord> Store::unfinishedJobs() {
    auto jobs = readJobs(m_database.query(SELECT_JOBS "WHERE finished = 0 ORDER BY id"));
    std::erase_if(jobs, [](const JobRecord& job) { return isFinished(job.state); });
    return jobs;
}

std::vector<JobRecord> Store::finishedJobsAfter(JobId id, int limit) {
    return readJobs(m_database.query(SELECT_JOBS "WHERE id > ? AND finished <> 0 ORDER BY id LIMIT ?", numberOf(id),
                                     std::int64_t{limit}));
}

#define SELECT_STUBS "SELECT id, batch, position, state, finished, started_at, finished_at, replaced FROM jobs "

void Store::readStubs(Query rows, std::vector<JobStub>& stubs) const {
    while (rows.next()) {
        JobStub stub{JobId{rows.integer(0)}, BatchId{rows.integer(1)}, rows.integer(2)};
        if (const auto state = stateIn(rows, 3); state && isFinished(*state) && !m_unsavedLosses.contains(stub.id))
            stub.ended = {stub.id, *state, timeIn(rows, 5), timeIn(rows, 6)};
        stub.replaced = !rows.isNull(7);
        stubs.push_back(stub);
    }
}

std::vector<JobStub> Store::stubsBefore(JobId id, const std::vector<JobState>& states, int limit) {
    const std::int64_t before = numberOf(id);
    const std::int64_t most = limit;
    std::vector<JobStub> stubs;
    if (states.empty()) {
        readStubs(m_database.query(SELECT_STUBS "WHERE id < ? ORDER BY id DESC LIMIT ?", before, most), stubs);
        return stubs;
    }
    readStubs(m_database.query(SELECT_STUBS "WHERE finished = 0 AND id < ? ORDER BY id DESC LIMIT ?", before, most),
              stubs);
    for (const JobState state : std::set(states.begin(), states.end())) {
        if (isFinished(state)) {
            readStubs(m_database.query(SELECT_STUBS
                                       "WHERE finished = 1 AND state = ? AND id < ? ORDER BY id DESC LIMIT ?",
                                       nameOf(state), before, most),
                      stubs);
        }
    }
    std::ranges::sort(stubs, std::greater(), &JobStub::id);
    stubs.resize(std::min(stubs.size(), static_cast<std::size_t>(limit)));
    return stubs;
}

std::vector<JobStub> Store::stubsIn(JobRange range, int limit) {
    std::vector<JobStub> stubs;
    readStubs(m_database.query(SELECT_STUBS "WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT ?", numberOf(range.first),
                               numberOf(range.last), std::int64_t{limit}),
              stubs);
    return stubs;
}

std::vector<JobStub> Store::stubsOf(BatchId id, JobId after, int limit) {
    std::vector<JobStub> stubs;
    readStubs(m_database.query(SELECT_STUBS "WHERE batch = ? AND id > ? ORDER BY id LIMIT ?", numberOf(id),
                               numberOf(after), std::int64_t{limit}),
              stubs);
    return stubs;
}

JobId Store::noneFinishedSinceBefore(TimePoint since) {
    constexpr std::int64_t mostCounted = 20'000;
    Query row = m_database.query("SELECT min(id), count(*) FROM (SELECT id FROM jobs WHERE finished_at >= ? LIMIT ?)",
                                 timeColumn(since), mostCounted);
    row.next();
    return JobId{row.isNull(0) ? INT64_MAX : row.integer(1) < mostCounted ? row.integer(0) : 0};
}

void Store::removeJob(const JobRecord& job) {
    m_database.execute("DELETE FROM attempts WHERE job = ?", numberOf(job.id));
    m_database.execute("DELETE FROM run_facts WHERE job = ?", numberOf(job.id));
    m_database.execute("DELETE FROM jobs WHERE id = ?", numberOf(job.id));
    m_database.execute("DELETE FROM annotations WHERE subject = ?", numberOf(job.id));
    const std::int64_t batch = numberOf(job.batch->id);
    if (m_database.number("SELECT EXISTS (SELECT 1 FROM jobs WHERE batch = ?)", batch) != 0)
        return;
    m_lastRead = {};
    m_database.execute("DELETE FROM batches WHERE id = ?", batch);
    m_database.execute("DELETE FROM revisions WHERE batch = ?", batch);
    m_database.execute("DELETE FROM revised_jobs WHERE batch = ?", batch);
    m_database.execute("DELETE FROM edited_sweeps WHERE batch = ?", batch);
    m_database.execute("DELETE FROM annotations WHERE subject = ?", -batch);
}

std::optional<JobState> Store::stateOf(JobId id) {
    Query row = m_database.query("SELECT state, finished FROM jobs WHERE id = ?", numberOf(id));
    if (!row.next())
        return std::nullopt;
    return m_unsavedLosses.contains(id) ? JobState::Lost : stateIn(row, 0).value_or(JobState::Lost);
}

std::vector<JobId> Store::jobsOf(BatchId id) {
    return readIds<JobId>(m_database.query("SELECT id FROM jobs WHERE batch = ? ORDER BY id", numberOf(id)));
}

std::int64_t Store::countJobs(BatchId id, JobState state) {
    return m_database.number("SELECT count(*) FROM jobs WHERE batch = ? AND state = ?", numberOf(id), nameOf(state));
}

std::vector<BatchId> Store::batchesOf(BatchId sweep) {
    auto batches =
        readIds<BatchId>(m_database.query("SELECT id FROM batches WHERE sweep = ? ORDER BY id", numberOf(sweep)));
    batches.insert(batches.begin(), sweep);
    return batches;
}

std::vector<JobId> Store::runsOf(BatchId sweep) {
    const auto batches = batchesOf(sweep);
    // The index alone answers this, which is much quicker.
    if (batches.size() == 1)
        return jobsOf(sweep);
    std::vector<JobId> runs;
    for (const BatchId batch : batches) {
        std::ranges::copy(readIds<JobId>(m_database.query(
                              "SELECT id FROM jobs WHERE batch = ? AND replaced IS NULL ORDER BY id", numberOf(batch))),
                          std::back_inserter(runs));
    }
    return runs;
}

void Store::saveRerun(JobId original, Rerun rerun) {
    m_database.execute("UPDATE jobs SET rerun_as = ?, replaced = nullif(?, 0) WHERE id = ? AND replaced IS NULL",
                       numberOf(rerun.job), std::int64_t{rerun.replaces}, numberOf(original));
}

std::optional<Rerun> Store::rerunOf(JobId original) {
    Query row =
        m_database.query("SELECT rerun_as, replaced FROM jobs WHERE id = ? AND rerun_as > id", numberOf(original));
    return row.next() ? std::optional(Rerun{JobId{row.integer(0)}, !row.isNull(1)}) : std::nullopt;
}

void Store::saveAttempt(JobId job, const JobAttempt& attempt) {
    m_database.execute("REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", numberOf(job),
                       std::int64_t{attempt.number}, attempt.target, devicesText(attempt.devices), attempt.hardware,
                       timeColumn(attempt.startedAt), timeColumn(attempt.finishedAt), nameOf(attempt.state),
                       std::optional<std::int64_t>(attempt.exitCode), std::optional<std::int64_t>(attempt.signal),
                       attempt.cause, attempt.causeKind ? nameOf(*attempt.causeKind) : "");
}

std::vector<JobAttempt> Store::attemptsOf(JobId job) {
    std::vector<JobAttempt> attempts;
    for (Query rows =
             m_database.query("SELECT number, target, devices, hardware, started_at, finished_at, state, "
                              "exit_code, signal, cause, cause_kind FROM attempts WHERE job = ? ORDER BY number",
                              numberOf(job));
         rows.next();) {
        attempts.push_back({static_cast<int>(rows.integer(0)), textIn(rows, 1), devicesIn(rows, 2), textIn(rows, 3),
                            timeIn(rows, 4), timeIn(rows, 5),
                            enumNamed<JobState>(rows.text(6)).value_or(JobState::Unknown), smallNumberIn(rows, 7),
                            smallNumberIn(rows, 8), textIn(rows, 9), enumNamed<CauseKind>(rows.text(10))});
    }
    return attempts;
}

} // namespace pitwall
