#include "core/queue/page_search.h"

#include "core/model/sweep.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr int stubsAtOnce = 128;
constexpr int linesAtOnce = 1024;

} // namespace

PageSearch::PageSearch(ListRequest request, std::vector<Device> devices, Store& store, const Journal& journal,
                       JobViews& views, JobSummaries& summaries, Outlet outlet)
    : m_store(store), m_journal(journal), m_views(views), m_summaries(summaries), m_outlet(std::move(outlet)),
      m_cells(std::move(devices), wallClock()), m_filter(request.filter.value_or(JobFilter())),
      m_folds(request.filter && request.foldsSweeps.value_or(false)),
      m_attempts(request.filter ? JobViews::Attempts::Always : JobViews::Attempts::IfRetried),
      m_rowsLeft(std::clamp(request.limit, 0, maxJobsPerPage)), m_reached(request.before.value_or(JobId{INT64_MAX})),
      m_after(request.after) {
    if (m_filter.isEmpty())
        m_columns = request.columns.value_or(m_columns);
    if (m_filter.since)
        m_oldestRecentFinish = store.noneFinishedSinceBefore(*m_filter.since);
}

bool PageSearch::step(JobList& list) {
    if (m_fold) {
        foldSome(list);
        return true;
    }
    if (m_rowsLeft == 0 || m_candidates.empty())
        return m_rowsLeft > 0 && fetchCandidates();

    const JobStub stub = m_candidates.front();
    m_candidates.pop_front();
    if (stub.id <= m_after)
        return false;
    if (!m_columns.empty() && sendLines(stub.id))
        return true;
    auto job = mayAdmit(stub) ? m_views.job(stub.id, m_attempts) : std::nullopt;
    if (!job || !m_filter.admits(*job))
        return true;
    // A sweep's row stands where its first runs do, so a filter that admits only a rerun gets that by itself.
    const bool isFiltered = !m_filter.isEmpty();
    const bool hasJoined = job->sweep && job->sweep != stub.batch;
    if (m_folds && job->sweep && !hasJoined && !(isFiltered && job->replaced)) {
        m_fold.emplace(*job->sweep, m_store, m_views);
    } else if (!m_folds || !hasJoined || isFiltered || m_store.stubsOf(*job->sweep, {}, 1).empty()) {
        list.jobs.push_back(std::move(*job));
        --m_rowsLeft;
    }
    return true;
}

bool PageSearch::fetchCandidates() {
    const bool onlyUnfinished = m_reached <= m_oldestRecentFinish;
    const auto stubs =
        m_store.stubsBefore(m_reached, onlyUnfinished ? std::vector{JobState::Queued} : m_filter.states, stubsAtOnce);
    m_candidates.assign(stubs.begin(), stubs.end());
    if (!stubs.empty())
        m_reached = stubs.back().id;
    return !stubs.empty();
}

bool PageSearch::mayAdmit(const JobStub& stub) {
    if (const JobRecord* live = m_journal.live(stub.id)) {
        // A target with a queue of its own has a say in the state that is shown.
        if ((!live->batch->ownQueue && !m_filter.admits(live->state)) ||
            !m_filter.admits(live->batch->submittedAt, live->detail().progress.finishedAt))
            return false;
        m_batch = live->terms();
    } else if (const auto& ended = stub.ended) {
        if (!m_filter.admits(ended->state) || (ended->finishedAt && ended->finishedAt < m_filter.since))
            return false;
    }
    if (m_filter.words.empty() && !m_filter.starredOnly)
        return true;
    return (m_hasEdits && m_store.mayBeEdited(stub)) || (!m_filter.starredOnly && mayHaveWords(stub));
}

bool PageSearch::mayHaveWords(const JobStub& stub) {
    if (!m_batch || m_batch->id != stub.batch || m_batch->unplaced) {
        if (const auto keywords = m_store.keywordsOfSingle(stub.batch))
            return m_filter.admitsKeywords(*keywords);
        m_batch = m_store.batch(stub.batch);
    }
    const bool isOnTheGrid = m_batch && stub.position >= 0 && stub.position < runCount(m_batch->spec);
    return !isOnTheGrid || m_filter.admitsKeywords(keywordsOf(m_batch->spec, stub.position));
}

void PageSearch::foldSome(JobList& list) {
    SweepFold& fold = m_fold.value();
    if (fold.step())
        return;
    // The jobs of a batch have consecutive ids.
    std::erase_if(m_candidates, [&](const JobStub& stub) { return stub.batch == fold.sweep(); });
    if (auto folded = fold.result()) {
        m_reached = std::min(m_reached, folded->first.id);
        list.sweeps->push_back(std::move(*folded));
        --m_rowsLeft;
    }
    m_fold.reset();
}

bool PageSearch::sendLines(JobId newest) {
    LinesPart part;
    JobRange range{JobId{numberOf(m_after.value_or(JobId{})) + 1}, newest};
    m_summaries.visitStored(range, linesAtOnce, [&](const JobSummary& job) {
        if (!isFinished(job.state) || (m_folds && job.sweep))
            return false;
        for (const int column : m_columns)
            part.text.append(m_cells.text(job, column)).push_back('\t');
        part.text.back() = '\n';
        return true;
    });
    if (range.last == newest)
        return false;
    m_outlet.send(part);
    m_reached = JobId{numberOf(range.last) + 1};
    std::erase_if(m_candidates, [&](const JobStub& stub) { return stub.id > range.last; });
    if (!m_candidates.empty())
        m_reached = m_candidates.back().id;
    return true;
}

} // namespace pitwall
