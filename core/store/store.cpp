#include "core/store/store.h"

#include "core/base/json.h"
#include "core/store/migrations.h"

#include <algorithm>

namespace pitwall {
namespace {

template <class T>
T readBody(std::string_view json) {
    auto value = decode<T>(json);
    if (!value)
        throw ErrorException(failure("The database holds a damaged record: " + value.error().message));
    return std::move(*value);
}

JobState readState(std::string_view name) {
    const auto state = enumNamed<JobState>(name);
    if (!state)
        throw ErrorException(failure("The database holds a job in the unknown state " + printable(name)));
    return *state;
}

template <class Id>
std::vector<Id> readIds(Query rows) {
    std::vector<Id> ids;
    while (rows.next())
        ids.push_back(Id{rows.integer(0)});
    return ids;
}

std::string detailText(const JobRecord& job) {
    return job.storedDetail ? encode(*job.storedDetail) : std::string();
}

} // namespace

Store::Store(const std::string& path) : m_database(path) {
    m_database.script("PRAGMA synchronous = FULL");
    migrate(m_database, path, Schema::Jobs);
}

void Store::unsyncedTransaction(const std::function<void()>& steps) {
    m_database.script("PRAGMA synchronous = NORMAL");
    const Status written = tryCall([&] { return m_database.transaction(steps), Done{}; });
    m_database.script("PRAGMA synchronous = FULL");
    Status(written).orThrow();
}

std::int64_t Store::addSubmitter(const Submitter& submitter) {
    const std::string body = encode(submitter);
    const auto hash = static_cast<std::int64_t>(stableHash(body));
    if (Query known = m_database.query("SELECT id FROM submitters WHERE hash = ? AND body = ?", hash, body);
        known.next())
        return known.integer(0);
    m_database.execute("INSERT INTO submitters (hash, body) VALUES (?, ?)", hash, body);
    return m_database.lastInsertedId();
}

Submitter Store::submitter(std::int64_t id) {
    Query row = m_database.query("SELECT body FROM submitters WHERE id = ?", id);
    return readBody<Submitter>(row.next() ? row.text(0) : "");
}

std::shared_ptr<const Batch> Store::addBatch(Batch batch, const std::string& token) {
    m_database.execute("INSERT INTO batches (token, submitter, body) VALUES (?, ?, ?)", token, batch.submitterId,
                       encode(batch));
    batch.id = BatchId{m_database.lastInsertedId()};
    return share(std::move(batch));
}

std::shared_ptr<const Batch> Store::batch(BatchId id) {
    if (const auto shared = m_sharedBatches.find(id); shared != m_sharedBatches.end() && !shared->second.expired())
        return shared->second.lock();
    Query row = m_database.query("SELECT submitter, body FROM batches WHERE id = ?", numberOf(id));
    if (!row.next())
        return nullptr;
    auto loaded = readBody<Batch>(row.text(1));
    loaded.id = id;
    loaded.submitterId = row.integer(0);
    return share(std::move(loaded));
}

std::shared_ptr<const Batch> Store::share(Batch batch) {
    if (m_sharedBatches.size() >= m_sweepSharedBatchesAt) {
        std::erase_if(m_sharedBatches, [](const auto& entry) { return entry.second.expired(); });
        m_sweepSharedBatchesAt = 2 * m_sharedBatches.size() + 1024;
    }
    auto shared = std::make_shared<const Batch>(std::move(batch));
    m_sharedBatches[shared->id] = shared;
    return shared;
}

std::vector<BatchId> Store::batchesWithToken(const std::string& token) {
    return readIds<BatchId>(m_database.query("SELECT id FROM batches WHERE token = ? ORDER BY id", token));
}

std::vector<BatchId> Store::latestBatches(int limit) {
    return readIds<BatchId>(m_database.query("SELECT id FROM batches ORDER BY id DESC LIMIT ?", std::int64_t{limit}));
}

void Store::continueAfter(JobId last) {
    m_database.execute("INSERT INTO sqlite_sequence VALUES ('jobs', ?)", numberOf(last));
}

JobId Store::addJob(const JobRecord& job) {
    m_database.execute(
        "INSERT INTO jobs (batch, position, workload, state, finished, detail) VALUES (?, ?, ?, ?, ?, ?)",
        numberOf(job.batch->id), job.position, job.workload, nameOf(job.state), std::int64_t{isFinished(job.state)},
        detailText(job));
    return JobId{m_database.lastInsertedId()};
}

void Store::updateJob(const JobRecord& job) {
    m_database.execute("UPDATE jobs SET state = ?, finished = ?, detail = ? WHERE id = ?", nameOf(job.state),
                       std::int64_t{isFinished(job.state)}, detailText(job), numberOf(job.id));
}

std::vector<JobRecord> Store::readJobs(Query rows) {
    std::vector<JobRecord> jobs;
    while (rows.next()) {
        JobRecord job{JobId{rows.integer(0)}, batch(BatchId{rows.integer(1)}), rows.integer(2), rows.real(3),
                      readState(rows.text(4))};
        if (!job.batch)
            throw ErrorException(failure("The database has lost the submission of job " + toString(job.id)));
        if (!rows.text(5).empty())
            job.editDetail() = readBody<JobDetail>(rows.text(5));
        jobs.push_back(std::move(job));
    }
    return jobs;
}

#define SELECT_JOBS "SELECT id, batch, position, workload, state, detail FROM jobs "

std::optional<JobRecord> Store::job(JobId id) {
    auto found = readJobs(m_database.query(SELECT_JOBS "WHERE id = ?", numberOf(id)));
    return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<JobRecord> Store::jobsBefore(std::optional<JobId> id, int limit) {
    return readJobs(m_database.query(SELECT_JOBS "WHERE id < ? ORDER BY id DESC LIMIT ?",
                                     numberOf(id.value_or(JobId{INT64_MAX})), std::int64_t{limit}));
}

std::vector<JobRecord> Store::unfinishedJobs() {
    return readJobs(m_database.query(SELECT_JOBS "WHERE finished = 0 ORDER BY id"));
}

std::vector<JobRecord> Store::finishedJobsAfter(JobId id, int limit) {
    return readJobs(m_database.query(SELECT_JOBS "WHERE id > ? AND finished = 1 ORDER BY id LIMIT ?", numberOf(id),
                                     std::int64_t{limit}));
}

void Store::removeJob(const JobRecord& job) {
    m_database.execute("DELETE FROM jobs WHERE id = ?", numberOf(job.id));
    m_database.execute("DELETE FROM batches WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE batch = ?1)",
                       numberOf(job.batch->id));
}

void Store::removeUnusedSubmitters() {
    // The newest stays, or its id would be given out again while the old environment is still held under it.
    m_database.execute("DELETE FROM submitters WHERE id NOT IN (SELECT submitter FROM batches) AND id < (SELECT "
                       "max(id) FROM submitters)");
}

std::optional<JobState> Store::stateOf(JobId id) {
    Query row = m_database.query("SELECT state FROM jobs WHERE id = ?", numberOf(id));
    return row.next() ? std::optional(readState(row.text(0))) : std::nullopt;
}

std::vector<JobId> Store::jobsOf(BatchId id) {
    return readIds<JobId>(m_database.query("SELECT id FROM jobs WHERE batch = ? ORDER BY id", numberOf(id)));
}

std::int64_t Store::countJobs(BatchId id, JobState state) {
    return m_database.number("SELECT count(*) FROM jobs WHERE batch = ? AND state = ?", numberOf(id), nameOf(state));
}

std::map<std::string, JobSpec> Store::templates() {
    std::map<std::string, JobSpec> all;
    for (Query rows = m_database.query("SELECT name, body FROM templates"); rows.next();)
        all.emplace(rows.text(0), readBody<JobSpec>(rows.text(1)));
    return all;
}

void Store::saveTemplate(const std::string& name, const JobSpec& spec) {
    m_database.execute("REPLACE INTO templates VALUES (?, ?)", name, encode(spec));
}

void Store::removeTemplate(const std::string& name) {
    m_database.execute("DELETE FROM templates WHERE name = ?", name);
}

std::vector<ThroughputRecord> Store::throughputOf(const std::string& family) {
    std::vector<ThroughputRecord> records;
    for (Query rows = m_database.query("SELECT hardware, work, seconds FROM throughput WHERE family = ?", family);
         rows.next();)
        records.push_back({family, std::string(rows.text(0)), rows.real(1), rows.real(2)});
    return records;
}

void Store::saveThroughput(const ThroughputRecord& record) {
    m_database.execute("REPLACE INTO throughput VALUES (?, ?, ?, ?)", record.family, record.hardware, record.work,
                       record.seconds);
}

void Store::saveEvent(const EventRecord& record) {
    m_database.execute("REPLACE INTO events VALUES (?, ?)", static_cast<std::int64_t>(record.event.id.value()),
                       encode(record));
}

void Store::removeEvent(EventId id) {
    m_database.execute("DELETE FROM events WHERE id = ?", static_cast<std::int64_t>(id));
}

std::vector<EventRecord> Store::events() {
    std::vector<EventRecord> all;
    for (Query rows = m_database.query("SELECT id, body FROM events ORDER BY id"); rows.next();)
        all.emplace_back(readBody<EventRecord>(rows.text(1))).event.id = EventId{rows.integer(0)};
    return all;
}

Settings Store::settings() {
    Query row = m_database.query("SELECT body FROM settings");
    return row.next() ? readBody<Settings>(row.text(0)) : Settings();
}

void Store::saveSettings(const Settings& settings) {
    m_database.execute("REPLACE INTO settings VALUES (1, ?)", encode(settings));
}

} // namespace pitwall
