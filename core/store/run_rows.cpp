// The part of Store that holds what is known of jobs' training and code.

#include "core/store/store.h"

#include "core/base/json.h"

namespace pitwall {

void Store::saveTraining(JobId job, const TrainingSummary& summary) {
    m_database.execute("INSERT INTO run_facts (job, training) SELECT id, ?2 FROM jobs WHERE id = ?1 "
                       "ON CONFLICT DO UPDATE SET training = ?2",
                       numberOf(job), encode(summary));
}

std::optional<TrainingSummary> Store::trainingOf(JobId job) {
    Query row =
        m_database.query("SELECT training FROM run_facts WHERE job = ? AND training IS NOT NULL", numberOf(job));
    if (!row.next())
        return std::nullopt;
    // One that is damaged is made again when the job is opened.
    auto summary = decode<TrainingSummary>(row.text(0));
    return summary ? std::optional(std::move(*summary)) : std::nullopt;
}

void Store::saveCode(const std::vector<JobId>& jobs, const CodeState& code) {
    const std::string text = encode(code);
    for (const JobId job : jobs)
        m_database.execute("INSERT INTO run_facts (job, code) SELECT id, ?2 FROM jobs WHERE id = ?1 "
                           "ON CONFLICT DO UPDATE SET code = ?2",
                           numberOf(job), text);
}

CodeState Store::codeOf(JobId job) {
    Query row = m_database.query("SELECT code FROM run_facts WHERE job = ? AND code IS NOT NULL", numberOf(job));
    return row.next() ? decode<CodeState>(row.text(0)).valueOr({}) : CodeState();
}

std::int64_t Store::countVersionsOfCode(BatchId sweep) {
    return m_database.number("SELECT count(DISTINCT code) FROM jobs JOIN run_facts ON job = id WHERE batch = ?",
                             numberOf(sweep));
}

std::int64_t Store::countStoppedEarly(BatchId id) {
    return m_database.number(
        "SELECT count(*) FROM jobs JOIN attempts ON job = id WHERE batch = ? AND replaced IS NULL AND cause_kind = ?",
        numberOf(id), nameOf(CauseKind::EarlyStop));
}

std::set<std::string> Store::snapshotsInUse() {
    std::set<std::string> ids;
    for (Query rows = m_database.query("SELECT DISTINCT snapshot FROM batches WHERE snapshot IS NOT NULL");
         rows.next();)
        ids.emplace(rows.text(0));
    return ids;
}

std::vector<std::pair<JobId, std::string>> Store::trainingTextsOf(BatchId sweep) {
    std::vector<std::pair<JobId, std::string>> texts;
    for (const BatchId batch : batchesOf(sweep)) {
        for (Query rows = m_database.query("SELECT id, training FROM jobs JOIN run_facts ON job = id "
                                           "WHERE batch = ? AND state = 'succeeded' AND training IS NOT NULL",
                                           numberOf(batch));
             rows.next();)
            texts.emplace_back(JobId{rows.integer(0)}, rows.text(1));
    }
    return texts;
}

} // namespace pitwall
