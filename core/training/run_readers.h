#pragma once

#include "core/store/records.h"
#include "core/training/halving.h"
#include "core/training/run_reader.h"

namespace pitwall {

/// What the queue knows of a job whose output is to be read.
struct RunOrder {
    JobId job{};
    std::shared_ptr<const Batch> batch;
    std::int64_t position = 0;
    std::string logPath;
    /// Of its main program, if that ran on this machine.
    std::optional<int> pid;
    std::optional<TimePoint> startedAt;
    std::optional<TimePoint> finishedAt;
    bool isOver = false;
    /// It has been watched from its start, so nothing of it is stored.
    bool isNew = false;
    bool hasSummary = false;
    /// Someone is about to ask for its points.
    bool isAwaited = false;
    /// Where its target's event files are copied to, if they are.
    std::optional<std::string> eventsCopy;
};

struct RunNews {
    JobId job{};
    /// Absent if nothing has changed.
    std::optional<TrainingSummary> summary;
    std::optional<TimePoint> lastOutputAt;
    /// Why it has lost to the other runs of its sweep.
    std::optional<std::string> stopCause;
    bool hasMore = false;
    /// The turn had no time left for it.
    bool wasSkipped = false;
    /// It is over, and all is read and saved.
    bool isComplete = false;
};

/// The readers of all jobs, and the store that they fill. It blocks, and is used from one thread at a time.
class RunReaders {
public:
    explicit RunReaders(std::string storePath) : m_storePath(std::move(storePath)) {}

    /// Each job gets one turn. Points are saved now and then, and at once for a job that is awaited.
    std::vector<RunNews> readOn(const std::vector<RunOrder>& orders);
    void forget(const std::vector<JobId>& jobs);
    /// Opened when it is first needed. Throws ErrorException.
    MetricStore& store();

private:
    struct Run {
        std::optional<RunReader> reader;
        std::set<int> pids;
        Duration since = steadyClock();
        Duration nextLookAtProcesses{};
        Duration nextSearch{};
        bool wasSearchedAtEnd = false;
        Duration savedAt = steadyClock();
        std::shared_ptr<Halving> halving;
        std::int64_t nextRung = 0;
        std::optional<TimePoint> attemptStart;
        std::optional<std::string> stopCause;
    };

    bool begin(Run& run, const RunOrder& order);
    RunReader::Watcher watcherFor(Run& run, const RunOrder& order);
    void findEventFiles(Run& run, const RunOrder& order);
    const std::vector<std::string>& search(const std::string& folder);
    void save(const std::vector<Run*>& runs);

    std::string m_storePath;
    std::optional<MetricStore> m_store;
    std::map<JobId, Run> m_runs;
    std::map<BatchId, std::weak_ptr<Halving>> m_halvings;
    /// What each folder's search has found in this turn.
    std::map<std::string, std::vector<std::string>> m_searched;
    Duration m_nextUnaidedSearch{};
};

} // namespace pitwall
