// The part of Store that long lists of jobs are made from.

#include "core/store/store.h"

namespace pitwall {

void Store::visitSummaries(JobRange range, const std::function<bool(JobId, std::string_view)>& visit) {
    Query rows = m_database.query("SELECT job, body FROM summaries WHERE job BETWEEN ? AND ? ORDER BY job DESC",
                                  numberOf(range.first), numberOf(range.last));
    while (rows.next() && visit(JobId{rows.integer(0)}, rows.blob(1))) {
    }
}

void Store::saveSummary(JobId job, std::string_view bytes) {
    m_database.execute("REPLACE INTO summaries VALUES (?, ?)", numberOf(job), Blob{bytes});
}

std::optional<BatchId> Store::sweepOf(BatchId id) {
    if (m_database.number("SELECT keywords IS NOT NULL AND sweep IS NULL FROM batches WHERE id = ?", numberOf(id)) != 0)
        return std::nullopt;
    const auto whole = batch(id);
    return whole ? whole->sweep() : std::nullopt;
}

std::set<BatchId> Store::sweepsWithReruns() {
    std::set<BatchId> sweeps;
    for (Query rows = m_database.query("SELECT DISTINCT sweep FROM batches WHERE sweep IS NOT NULL"); rows.next();)
        sweeps.insert(BatchId{rows.integer(0)});
    return sweeps;
}

JobRange Store::rangeOf(BatchId batch) {
    return {JobId{m_database.number("SELECT coalesce(min(id), 1) FROM jobs WHERE batch = ?", numberOf(batch))},
            JobId{m_database.number("SELECT max(id) FROM jobs WHERE batch = ?", numberOf(batch))}};
}

std::vector<JobEnd> Store::endsBefore(JobEnd end, int limit) {
    std::vector<JobEnd> ends;
    const auto read = [&](Query rows) {
        while (std::ssize(ends) < limit && rows.next())
            ends.push_back({TimePoint(Duration(rows.integer(0))), JobId{rows.integer(1)}});
    };
    // As one query it would pass again over all that ended at that moment, which may be a whole sweep.
    read(m_database.query("SELECT finished_at, id FROM jobs WHERE finished_at = ? AND id < ? ORDER BY id DESC",
                          millisecondsOf(end.time), numberOf(end.job)));
    read(m_database.query("SELECT finished_at, id FROM jobs WHERE finished_at < ? ORDER BY finished_at DESC, id DESC",
                          millisecondsOf(end.time)));
    return ends;
}

} // namespace pitwall
