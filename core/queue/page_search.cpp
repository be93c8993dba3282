#include "core/queue/page_search.h"

#include "core/model/sweep.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr int stubsAtOnce = 128;

} // namespace

PageSearch::PageSearch(ListRequest request, Store& store, const Journal& journal, JobViews& views)
    : m_store(store), m_journal(journal), m_views(views), m_filter(request.filter.value_or(JobFilter())),
      m_folds(request.filter && request.foldsSweeps.value_or(false)),
      m_attempts(request.filter ? JobViews::Attempts::Always : JobViews::Attempts::IfRetried),
      m_rowsLeft(std::clamp(request.limit, 0, maxJobsPerPage)), m_reached(request.before.value_or(JobId{INT64_MAX})),
      m_after(request.after) {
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
    auto job = mayAdmit(stub) ? view(stub.id) : std::nullopt;
    if (!job || !m_filter.admits(*job))
        return true;
    // A sweep's row stands where its first runs do, so a filter that admits only a rerun gets that by itself.
    const bool isFiltered =
        !m_filter.states.empty() || m_filter.since || !m_filter.words.empty() || m_filter.starredOnly;
    const bool hasJoined = job->sweep && job->sweep != stub.batch;
    if (m_folds && job->sweep && !hasJoined && !(isFiltered && job->replaced)) {
        m_fold = Fold{*job->sweep, m_store.batchesOf(*job->sweep)};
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
    Fold& fold = *m_fold;
    const auto stubs = m_store.stubsOf(fold.batches.front(), fold.reached, stubsAtOnce);
    for (const JobStub& stub : stubs) {
        if (!fold.first)
            fold.first = view(stub.id);
        fold.reached = stub.id;
        if (stub.replaced)
            continue;
        const JobRecord* live = m_journal.live(stub.id);
        if (live && !live->storedDetail && !live->batch->ownQueue)
            fold.progress.add(JobOutline{stub.id, live->state});
        else if (!live && stub.ended &&
                 !(stub.ended->state == JobState::Killed && fold.first && fold.first->objective.stopsEarly))
            fold.progress.add(*stub.ended);
        else
            fold.progress.add(view(stub.id).value());
    }
    if (stubs.size() < stubsAtOnce)
        fold.batches.erase(fold.batches.begin());
    if (!fold.batches.empty())
        return;

    // The jobs of a batch have consecutive ids.
    std::erase_if(m_candidates, [&](const JobStub& stub) { return stub.batch == fold.sweep; });
    if (fold.first) {
        m_reached = std::min(m_reached, fold.first->id);
        const auto& last = fold.progress.last;
        list.sweeps->push_back(FoldedSweep::of(*fold.first, fold.progress, last ? view(last->id) : std::nullopt));
        --m_rowsLeft;
    }
    m_fold.reset();
}

} // namespace pitwall
