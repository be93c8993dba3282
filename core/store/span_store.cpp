#include "core/store/span_store.h"

#include "core/base/json.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

// A slow driver can stretch the time between two samples.
constexpr Duration longestPause = 4s;

auto likenessOf(const Span& span) {
    return std::tuple(span.subject, span.kind, span.health, span.label, span.job);
}

bool isBriefJob(const Span& span, Duration step) {
    return span.kind == SpanKind::Job && span.to - span.from < step * span.count;
}

/// Makes `run` cover `next` too, if they are close.
bool absorb(Span& run, const Span& next, Duration step) {
    if (next.from > run.to + step || next.to < run.from)
        return false;
    run.from = std::min(run.from, next.from);
    run.to = std::max(run.to, next.to);
    run.job = next.job;
    run.label = next.label;
    run.count += next.count;
    run.failed |= next.failed;
    return true;
}

Span spanIn(const Query& row) {
    return {.subject = std::string(row.text(3)),
            .kind = enumNamed<SpanKind>(row.text(4)).value_or(SpanKind::Health),
            .from = TimePoint(Duration(row.integer(1))),
            .to = TimePoint(Duration(row.integer(2))),
            .label = std::string(row.text(5)),
            .health = enumNamed<Health>(row.text(6)),
            .job = row.integer(7) > 0 ? std::optional(JobId{row.integer(7)}) : std::nullopt,
            .count = row.integer(8),
            .failed = row.integer(9) != 0};
}

} // namespace

SpanStore::SpanStore(Database& database)
    : m_database(database), m_lastId(database.number("SELECT max(id) FROM spans")) {}

void SpanStore::observe(std::chrono::sys_seconds time, std::vector<Span> present) {
    std::map<decltype(likenessOf(Span())), Span*> unmatched;
    for (Span& span : present)
        unmatched.emplace(likenessOf(span), &span);

    for (auto next = m_growing.begin(); next != m_growing.end();) {
        const auto current = next++;
        Span& span = current->second;
        const bool unbroken = time + 1s >= span.to && time - span.to <= longestPause;
        if (unbroken && unmatched.erase(likenessOf(span)) > 0)
            span.to = time + 1s;
        else
            m_ended.insert(m_growing.extract(current));
    }
    for (const auto& [likeness, span] : unmatched) {
        span->from = time;
        span->to = time + 1s;
        m_growing.emplace(++m_lastId, std::move(*span));
    }
}

void SpanStore::add(Span span) {
    if (isBriefJob(span, 1s)) {
        std::int64_t& row = m_briefJobs[span.subject];
        if (const auto run = m_ended.find(row); run != m_ended.end() && absorb(run->second, span, 1s))
            return;
        row = m_lastId + 1;
    }
    m_ended.emplace(++m_lastId, std::move(span));
}

void SpanStore::save() {
    for (const auto* spans : {&m_ended, &m_growing}) {
        for (const auto& [id, span] : *spans) {
            m_database.execute("REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id,
                               millisecondsOf(span.from), millisecondsOf(span.to), span.subject, nameOf(span.kind),
                               span.label, span.health ? nameOf(*span.health) : "",
                               numberOf(span.job.value_or(JobId{})), span.count, std::int64_t{span.failed});
        }
    }
    // A month of good health is one early row, which must outlast the many jobs that came after it began.
    m_database.execute(
        "DELETE FROM spans WHERE id <= ?1 AND until <= (SELECT since FROM spans WHERE id > ?1 ORDER BY id LIMIT 1)",
        m_lastId - maxSpans);
}

std::vector<Span> SpanStore::read(TimePoint from, TimePoint to, Duration step) {
    std::vector<Span> spans;
    std::map<std::string, std::size_t> briefJobs;
    const auto take = [&](Span span) {
        if (isBriefJob(span, step)) {
            if (const auto run = briefJobs.find(span.subject);
                run != briefJobs.end() && absorb(spans[run->second], span, step))
                return;
            briefJobs[span.subject] = spans.size();
        }
        spans.push_back(std::move(span));
    };

    for (Query rows = m_database.query("SELECT * FROM spans WHERE until > ? AND since < ? ORDER BY until",
                                       millisecondsOf(from), millisecondsOf(to));
         rows.next();) {
        if (!m_growing.contains(rows.integer(0)) && !m_ended.contains(rows.integer(0)) &&
            enumNamed<SpanKind>(rows.text(4)))
            take(spanIn(rows));
    }
    for (const auto* held : {&m_ended, &m_growing}) {
        for (const auto& [id, span] : *held) {
            if (span.to > from && span.from < to)
                take(span);
        }
    }
    return spans;
}

} // namespace pitwall
