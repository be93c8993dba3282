// The part of Store that holds what has changed since a submission: revisions, places and annotations.

#include "core/store/store.h"

#include "core/base/json.h"

namespace pitwall {

std::shared_ptr<const Batch> Store::newRevision(Batch batch) {
    m_lastRevision = std::max(m_lastRevision, m_database.number("SELECT max(number) FROM revisions"));
    batch.revision = ++m_lastRevision;
    return share(std::move(batch));
}

void Store::saveRevision(const Batch& revision, const std::vector<JobId>& jobs) {
    const std::int64_t batch = numberOf(revision.id);
    m_database.execute("INSERT INTO revisions VALUES (?, ?, ?)", batch, revision.revision, encode(revision));
    for (auto next = jobs.begin(); next != jobs.end();) {
        const std::int64_t first = numberOf(*next);
        std::int64_t end = first;
        for (; next != jobs.end() && numberOf(*next) == end; ++next)
            ++end;
        const std::int64_t following = m_database.number(
            "SELECT revision FROM revised_jobs WHERE batch = ? AND first_job <= ? ORDER BY first_job DESC LIMIT 1",
            batch, end);
        m_database.execute("DELETE FROM revised_jobs WHERE batch = ? AND first_job BETWEEN ? AND ?", batch, first, end);
        m_database.execute("INSERT INTO revised_jobs VALUES (?1, ?2, ?3), (?1, ?4, ?5)", batch, first,
                           revision.revision, end, following);
    }
    // Each has all of a sweep's values, and there may be one for every click.
    m_database.execute("DELETE FROM revisions WHERE batch = ?1 AND number NOT IN "
                       "(SELECT revision FROM revised_jobs WHERE batch = ?1)",
                       batch);
}

JobSpec Store::specOf(BatchId sweep) {
    if (Query row = m_database.query("SELECT body FROM edited_sweeps WHERE batch = ?", numberOf(sweep)); row.next())
        return decode<JobSpec>(row.text(0)).orThrow();
    const auto submitted = batch(sweep);
    requireReadable(*submitted);
    return submitted->spec;
}

void Store::saveSpec(BatchId sweep, const JobSpec& spec) {
    m_database.execute("REPLACE INTO edited_sweeps VALUES (?, ?)", numberOf(sweep), encode(spec));
}

std::shared_ptr<const Batch> Store::placed(const std::shared_ptr<const Batch>& batch, const std::string& target) {
    const Place* place = batch->placeOn(target);
    if (!place)
        return batch;
    if (auto shared = m_sharedBatches[{batch->id, batch->revision, target}].lock())
        return shared;
    Batch there = *batch;
    there.spec = place->appliedTo(std::move(there.spec));
    there.ownQueue = place->ownQueue;
    there.places.clear();
    there.unplaced = batch;
    return share(std::move(there));
}

Annotations Store::annotationsAt(std::int64_t subject) {
    Query row = m_database.query("SELECT body FROM annotations WHERE subject = ?", subject);
    return row.next() ? decode<Annotations>(row.text(0)).valueOr({}) : Annotations();
}

void Store::annotateAt(std::int64_t subject, const Annotations& annotations) {
    m_database.execute("REPLACE INTO annotations VALUES (?, ?)", subject,
                       encode(annotations.over(annotationsAt(subject))));
}

Annotations Store::annotationsOf(JobId job) {
    return annotationsAt(numberOf(job));
}

Annotations Store::annotationsOf(BatchId sweep) {
    return annotationsAt(-numberOf(sweep));
}

void Store::annotate(JobId job, const Annotations& annotations) {
    annotateAt(numberOf(job), annotations);
}

void Store::annotate(BatchId sweep, const Annotations& annotations) {
    annotateAt(-numberOf(sweep), annotations);
}

bool Store::hasEdits() {
    return m_database.number("SELECT EXISTS (SELECT 1 FROM annotations) OR EXISTS (SELECT 1 FROM revised_jobs)") != 0;
}

bool Store::mayBeEdited(const JobStub& job) {
    return m_database.number("SELECT EXISTS (SELECT 1 FROM revised_jobs WHERE batch = ?2) OR EXISTS (SELECT 1 FROM "
                             "annotations WHERE subject IN (?1, -?2, -(SELECT sweep FROM batches WHERE id = ?2)))",
                             numberOf(job.id), numberOf(job.batch)) != 0;
}

} // namespace pitwall
