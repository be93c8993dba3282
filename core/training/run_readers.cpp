#include "core/training/run_readers.h"

#include "core/base/text.h"
#include "core/model/placeholders.h"
#include "core/process/process_table.h"
#include "core/system/log.h"
#include "core/training/event_search.h"

#include <fcntl.h>

#include <filesystem>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration savingInterval = 20s;
constexpr std::size_t mostUnsavedPoints = 50'000;
/// A turn that has taken this long leaves the other jobs for the next, so that requests get theirs.
constexpr Duration longestTurn = 200ms;
/// No job that is over sooner has loaded a TensorBoard writer.
constexpr Duration shortestWithEvents = 300ms;
/// A smaller log with no metrics is read again if it is ever opened, which is cheaper than a row for every job.
constexpr Bytes largestUnrecorded = 256 * kibibyte;
constexpr std::size_t mostPids = 10'000;
constexpr std::size_t mostFoldersNamed = 8;

/// Its directory, and any others that its command names.
std::set<std::string> foldersOf(const JobSpec& spec, std::int64_t position) {
    std::set<std::string> folders{spec.runDirectory()};
    for (const std::string& word : split(join(SweepPoint(spec, position).shownCommand(), " "), ' ')) {
        const std::string path = word.substr(word.find('=') + 1);
        if (path.size() > 1 && (path.starts_with('/') || path.starts_with("../")) && folders.size() < mostFoldersNamed)
            folders.insert(absolutePath(path, spec.runDirectory()));
    }
    return folders;
}

} // namespace

MetricStore& RunReaders::store() {
    try {
        return m_store ? *m_store : m_store.emplace(m_storePath);
    } catch (const DamagedDatabase& damage) {
        // The curves come back from the logs as their jobs are opened.
        logLine(std::string(damage.what()) + "; starting it afresh");
        (void)std::rename(m_storePath.c_str(), (m_storePath + ".damaged").c_str());
        (void)std::remove((m_storePath + "-wal").c_str());
        return m_store.emplace(m_storePath);
    }
}

/// Returns false if all of it has been read before.
bool RunReaders::begin(Run& run, const RunOrder& order) {
    auto saved = order.isNew ? std::map<std::string, Bytes>()
                             : guarded("opening metrics", [&] { return store().offsets(order.job); }).valueOr({});
    run.wasSearchedAtEnd = order.isOver && order.hasSummary && !saved.empty();
    if (order.isOver && !saved.empty() && (order.hasSummary || !store().hasPoints(order.job)) &&
        saved[""] >= fileSize(openFile(order.logPath, O_RDONLY).get()))
        return false;
    std::vector<MetricPattern> patterns;
    for (const std::string& text : order.batch->spec.metricPatterns)
        patterns.push_back(MetricPattern::parse(text).orThrow());
    run.reader.emplace(order.job, order.logPath, std::move(patterns), std::move(saved),
                       order.startedAt.value_or(TimePoint()), watcherFor(run, order));
    if (order.batch->spec.labelledRanks() > 0)
        run.reader->expectRankLabels();
    return true;
}

RunReader::Watcher RunReaders::watcherFor(Run& run, const RunOrder& order) {
    const Objective& objective = order.batch->spec.objective;
    if (!objective.stopsEarly || (order.isOver && !order.isNew))
        return nullptr;
    const BatchId sweep = order.batch->sweep().value_or(order.batch->id);
    std::erase_if(m_halvings, [](const auto& entry) { return entry.second.expired(); });
    if (!(run.halving = m_halvings[sweep].lock())) {
        const auto save = [this, sweep](std::int64_t step, RungEntry entry) {
            (void)guarded("saving a rung", [&] { store().saveRungEntry(sweep, step, entry); });
        };
        m_halvings[sweep] = run.halving = std::make_shared<Halving>(
            objective, guarded("reading rungs", [&] { return store().rungs(sweep); }).valueOr({}), save);
    }
    return [&run, job = order.job, metric = objective.metric().value_or("")](const std::string& name,
                                                                             const MetricPoint& point) {
        if (name == metric && !run.stopCause && run.reader)
            run.stopCause = run.halving->judge(job, point, run.reader->totalSteps(), run.nextRung);
    };
}

const std::vector<std::string>& RunReaders::search(const std::string& folder) {
    const auto [found, isNew] = m_searched.try_emplace(folder);
    if (isNew) {
        const Duration before = steadyClock();
        found->second = eventFilesBelow(folder);
        m_nextUnaidedSearch = std::max(m_nextUnaidedSearch, before) + 200 * (steadyClock() - before);
    }
    return found->second;
}

void RunReaders::findEventFiles(Run& run, const RunOrder& order) {
    const JobSpec& spec = order.batch->spec;
    RunReader& reader = run.reader.value();
    const Duration now = steadyClock();
    const Duration age = now - run.since;
    if (order.pid)
        run.pids.insert(*order.pid);
    if (order.pid && !order.finishedAt && !spec.eventsDirectory && now >= run.nextLookAtProcesses) {
        run.nextLookAtProcesses = now + std::min<Duration>(age / 20, 10s);
        ProcessTable processes = readDescendants(*order.pid, [](const ProcessInfo&) { return false; });
        processes.push_back({.pid = *order.pid});
        for (const ProcessInfo& process : processes) {
            if (run.pids.size() < mostPids)
                run.pids.insert(process.pid);
            for (const std::string& path : eventFilesOpenIn(process.pid))
                reader.addEventFile(path);
        }
    }

    const bool isDue = now >= run.nextSearch && (spec.eventsDirectory || (age >= 900ms && now >= m_nextUnaidedSearch));
    if (order.isOver ? std::exchange(run.wasSearchedAtEnd, true) : !isDue && m_searched.empty())
        return;
    if (!order.isOver && now < run.nextSearch)
        return;
    run.nextSearch = now + std::min<Duration>(age / 10, 30s);
    if (spec.eventsDirectory) {
        const std::string named = fillText(*spec.eventsDirectory, SweepPoint(spec, order.position).bindings());
        const bool isCopied = order.eventsCopy && exists(*order.eventsCopy);
        for (const std::string& path : search(isCopied ? *order.eventsCopy : absolutePath(named, spec.runDirectory())))
            reader.addEventFile(path);
    } else if (const auto& start = order.startedAt;
               order.pid && start && order.finishedAt.value_or(wallClock()) - *start >= shortestWithEvents) {
        for (const std::string& folder : foldersOf(spec, order.position)) {
            for (const std::string& path : search(folder)) {
                if (isWrittenBy(path, run.pids, *start, order.finishedAt.value_or(wallClock())))
                    reader.addEventFile(std::filesystem::weakly_canonical(path));
            }
        }
    }
}

void RunReaders::save(const std::vector<Run*>& runs) {
    const Status saved = runs.empty() ? Status(Done{}) : guarded("saving metrics", [&] {
        store().transaction([&] {
            for (Run* run : runs)
                run->reader.value().save(store());
        });
    });
    for (Run* run : runs) {
        run->savedAt = steadyClock();
        if (!saved)
            run->reader.value().dropUnsaved(saved.error().message);
    }
}

std::vector<RunNews> RunReaders::readOn(const std::vector<RunOrder>& orders) {
    m_searched.clear();
    const Duration end = steadyClock() + longestTurn;
    std::vector<RunNews> news;
    std::vector<Run*> due;
    for (const RunOrder& order : orders) {
        RunNews& item = news.emplace_back(RunNews{order.job});
        item.hasMore = item.wasSkipped = steadyClock() > end;
        if (item.hasMore)
            continue;
        Run& run = m_runs[order.job];
        const Status read = guarded("reading a job's metrics", [&] {
            if (!run.reader && !begin(run, order))
                return;
            RunReader& reader = run.reader.value();
            const Bytes before = reader.bytesRead();
            findEventFiles(run, order);
            item.hasMore = reader.read(order.isOver);
            run.attemptStart = order.startedAt;
            if (reader.bytesRead() != before || order.isOver)
                item.summary = TrainingSummary();
            const std::size_t points = reader.unsavedPoints();
            const bool isWorthARow =
                order.isOver && !item.hasMore &&
                (!order.isNew || reader.bytesRead() > largestUnrecorded || !reader.summary().empty());
            if (isWorthARow || points > mostUnsavedPoints ||
                (points > 0 && (order.isAwaited || steadyClock() - run.savedAt > savingInterval)))
                due.push_back(&run);
        });
        item.isComplete = order.isOver && (!item.hasMore || !read);
    }
    save(due);

    for (RunNews& item : news) {
        const auto run = m_runs.find(item.job);
        if (run != m_runs.end() && run->second.reader) {
            const RunReader& reader = *run->second.reader;
            item.summary = item.summary ? std::optional(reader.summary(run->second.attemptStart)) : std::nullopt;
            item.lastOutputAt = reader.lastOutputAt();
            item.stopCause = run->second.stopCause;
        }
        if (item.isComplete)
            m_runs.erase(item.job);
    }
    return news;
}

void RunReaders::forget(const std::vector<JobId>& jobs) {
    for (const JobId job : jobs)
        m_runs.erase(job);
    if (!m_store && !exists(m_storePath))
        return;
    store().transaction([&] {
        for (const JobId job : jobs)
            store().remove(job);
    });
}

} // namespace pitwall
