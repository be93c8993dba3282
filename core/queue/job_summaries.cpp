#include "core/queue/job_summaries.h"

namespace pitwall {
namespace {

// Most jobs that wait for less are never listed while they do.
constexpr Duration fillDelay(1000);
constexpr Duration fillSliceLength(3);
constexpr Duration pauseAfterListing(20);
constexpr int storedAtOnce = 1024;
constexpr int unsummarisedAtOnce = 32;

} // namespace

JobSummaries::JobSummaries(EventLoop& loop, Store& store, const Journal& journal, JobViews& views)
    : m_store(store), m_journal(journal), m_views(views), m_changed({JobId{1}, store.lastJobId()}), m_nextSlice(loop) {
    fillSoon(fillDelay);
}

bool JobSummaries::isCurrent(const JobSummary& summary) const {
    if (isFinished(summary.state))
        return true;
    // Deleting the summaries of a sweep would double the time that its edit takes.
    const JobRecord* live = m_journal.live(summary.id);
    return live && live->state == summary.state && live->batch->revision == summary.revision;
}

void JobSummaries::visitStored(JobRange& range, int limit, const std::function<bool(const JobSummary&)>& visit) {
    m_store.visitSummaries(range, [&](JobId id, std::string_view bytes) {
        const auto summary = id == range.last ? JobSummary::from(bytes) : std::nullopt;
        if (!summary || summary->id != id || !isCurrent(*summary) || !visit(*summary))
            return false;
        range.endBefore(id);
        return --limit > 0;
    });
}

std::vector<JobStub> JobSummaries::takeUnsummarised(JobRange& range) {
    JobRange gap = range;
    int outdated = 0;
    m_store.visitSummaries(range, [&](JobId id, std::string_view bytes) {
        const auto summary = JobSummary::from(bytes);
        const bool endsGap = (summary && summary->id == id && isCurrent(*summary)) || ++outdated > unsummarisedAtOnce;
        if (endsGap)
            gap.first = JobId{numberOf(id) + 1};
        return !endsGap;
    });
    auto stubs = gap.isEmpty() ? std::vector<JobStub>() : m_store.stubsIn(gap, unsummarisedAtOnce);
    range.endBefore(stubs.size() < unsummarisedAtOnce ? gap.first : stubs.back().id);
    return stubs;
}

std::optional<JobSummary> JobSummaries::outlineOf(const JobStub& stub) {
    const auto outline = m_views.outline(stub);
    if (!outline)
        return std::nullopt;
    if (const JobRecord* live = m_journal.live(stub.id))
        return JobSummary{*outline, live->batch->sweep()};
    if (!m_lastSweep || m_lastSweep->first != stub.batch)
        m_lastSweep = {stub.batch, m_store.sweepOf(stub.batch)};
    JobSummary summary{*outline, m_lastSweep->second};
    summary.replaced = stub.replaced;
    return summary;
}

std::string JobSummaries::summarise(JobId id) {
    const auto job = m_views.job(id, JobViews::Attempts::IfRetried);
    const JobRecord* live = m_journal.live(id);
    return job ? JobSummary::bytesOf(*job, live ? live->batch->revision : 0) : std::string();
}

void JobSummaries::visitSome(JobRange& range, bool needsDetails, const Visitor& visit) {
    m_lastListedAt = steadyClock();
    visitStored(range, storedAtOnce, [&](const JobSummary& summary) { return visit(summary), true; });
    for (const JobStub& stub : takeUnsummarised(range)) {
        std::string bytes;
        auto summary = needsDetails ? std::nullopt : outlineOf(stub);
        if (!summary)
            summary = JobSummary::from(bytes = summarise(stub.id));
        if (summary)
            visit(*summary);
    }
}

void JobSummaries::jobsChanged(const std::set<JobId>& jobs) {
    for (const JobId job : jobs) {
        const JobRecord* live = m_journal.live(job);
        if (isForeign(job) || (live && isActive(live->state)))
            continue;
        const JobRange before = m_changed.value_or(JobRange{job, job});
        m_changed = {std::min(before.first, job), std::max(before.last, job)};
    }
    if (m_changed && !m_nextSlice.isPending())
        fillSoon(fillDelay);
}

void JobSummaries::fillSoon(Duration delay) {
    m_nextSlice.start(delay, [this] {
        // A list that someone waits for comes first.
        if (steadyClock() < m_lastListedAt + pauseAfterListing)
            return fillSoon(pauseAfterListing);
        if (m_filling.isEmpty())
            m_filling = std::exchange(m_changed, {}).value_or(m_filling);
        // It is only a cache, and a disk that is full or failing is reported by the journal.
        if (!tryCall([this] { return fillSlice(), Done{}; }))
            m_filling.endBefore(m_filling.first);
        if (!m_filling.isEmpty() || m_changed)
            fillSoon(m_filling.isEmpty() ? fillDelay : fillSliceLength);
    });
}

void JobSummaries::fillSlice() {
    std::vector<std::pair<JobId, std::string>> made;
    for (const Duration end = steadyClock() + fillSliceLength; !m_filling.isEmpty() && steadyClock() < end;) {
        visitStored(m_filling, storedAtOnce, [](const JobSummary&) { return true; });
        for (const JobStub& stub : takeUnsummarised(m_filling)) {
            if (const JobRecord* live = m_journal.live(stub.id);
                !live || (isWaiting(live->state) && !live->batch->ownQueue))
                made.emplace_back(stub.id, summarise(stub.id));
        }
    }
    if (made.empty())
        return;
    m_store.unsyncedTransaction([&] {
        for (const auto& [job, bytes] : made)
            m_store.saveSummary(job, bytes);
    });
}

} // namespace pitwall
