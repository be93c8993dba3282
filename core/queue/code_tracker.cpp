#include "core/queue/code_tracker.h"

#include "core/code/git_tree.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

/// After a look, it rests for so many times as long.
constexpr int restFactor = 50;
constexpr Duration shortestRest = 100ms;
constexpr Duration longestRest = 2s;
constexpr Duration patienceForLook = 500ms;

std::map<std::string, CodeState> codeIn(const std::vector<std::string>& folders, const Environment& environment,
                                        const std::stop_token& stop) {
    std::map<std::string, Result<CodeState>> byRoot;
    std::map<std::string, CodeState> found;
    for (const std::string& folder : folders) {
        const auto tree = GitTree::around(folder, environment, stop);
        if (tree && !byRoot.contains(tree->root()))
            byRoot.emplace(tree->root(), tryCall([&] { return tree->codeIn(tree->status(false)); }));
        if (tree && byRoot.at(tree->root()))
            found.emplace(folder, *byRoot.at(tree->root()));
    }
    return found;
}

} // namespace

CodeTracker::CodeTracker(EventLoop& loop, Store& store, Journal& journal, Environment environment)
    : m_store(store), m_journal(journal), m_environment(std::move(environment)), m_pause(loop), m_patience(loop),
      m_lane(loop) {}

void CodeTracker::jobStarts(const JobRecord& job) {
    if (job.batch->spec.snapshot)
        return;
    m_waiting[job.batch->spec.directory].push_back(job.id);
    lookSoon();
}

void CodeTracker::lookSoon() {
    if (m_looking || m_waiting.empty())
        return;
    if (!m_afterNext.empty())
        look();
    else if (!m_pause.isPending())
        m_pause.start(std::max(m_nextLook - steadyClock(), Duration()), [this] { look(); });
}

void CodeTracker::look() {
    m_pause.cancel();
    m_looking = steadyClock();
    m_afterThis = std::exchange(m_afterNext, {});
    std::vector<std::string> folders;
    for (const auto& [folder, jobs] : m_waiting)
        folders.push_back(folder);
    m_lane.run([folders, environment =
                             m_environment](const std::stop_token& stop) { return codeIn(folders, environment, stop); },
               [this, jobs = std::exchange(m_waiting, {})](const Result<std::map<std::string, CodeState>>& found) {
                   take(jobs, found.valueOr({}));
               });
}

void CodeTracker::take(const JobsByFolder& jobs, const std::map<std::string, CodeState>& found) {
    const Duration now = steadyClock();
    m_nextLook = now + std::clamp(restFactor * (now - std::exchange(m_looking, std::nullopt).value_or(now)),
                                  shortestRest, longestRest);
    for (const auto& [folder, code] : found) {
        m_journal.write([ids = jobs.at(folder), state = code](Store& store) { store.saveCode(ids, state); });
        for (const JobId job : jobs.at(folder))
            m_journal.announce(job);
    }
    for (Task& task : std::exchange(m_afterThis, {}))
        found.empty() || m_journal.problem() ? task() : m_journal.afterWrite(std::move(task));
    lookSoon();
}

void CodeTracker::afterLook(Task task) {
    if (!isBusy())
        return task();
    (m_waiting.empty() ? m_afterThis : m_afterNext).push_back(std::move(task));
    if (!m_patience.isPending())
        m_patience.start(patienceForLook, [this] { release(); });
    lookSoon();
}

bool CodeTracker::isBusy() const {
    return m_looking ? steadyClock() - *m_looking < longestRest : !m_waiting.empty();
}

void CodeTracker::release() {
    for (auto* tasks : {&m_afterThis, &m_afterNext}) {
        for (const Task& task : std::exchange(*tasks, {}))
            task();
    }
}

CodeState CodeTracker::codeOf(const JobRecord& job) {
    if (const auto& snapshot = job.batch->spec.snapshot)
        return snapshot->code;
    return job.storedDetail ? m_store.codeOf(job.id) : CodeState();
}

} // namespace pitwall
