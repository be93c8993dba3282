#pragma once

#include "core/store/metric_store.h"
#include "core/training/event_file.h"
#include "core/training/training_log.h"

#include <unordered_map>

namespace pitwall {

/// Reads one job's log and event files, and keeps the points that the store does not have yet. It blocks.
///
/// Its place in a log depends on all that came before. So a later engine reads from the start, and keeps only what
/// lies beyond the saved offsets.
class RunReader {
public:
    /// It is told of every point, also of those that are read again.
    using Watcher = std::function<void(const std::string& name, const MetricPoint& point)>;

    RunReader(JobId job, std::string logPath, std::vector<MetricPattern> patterns, std::map<std::string, Bytes> saved,
              TimePoint startedAt, Watcher watcher);
    RunReader(const RunReader&) = delete;

    void expectRankLabels() { m_log.expectRankLabels(); }
    void addEventFile(const std::string& path);
    /// Reads a few megabytes at most, and returns whether more are there already. `isOver` says that no more will come.
    bool read(bool isOver);
    /// To be called within a transaction.
    void save(MetricStore& store);
    /// Gives up the points that wait.
    void dropUnsaved(const std::string& why);

    std::size_t unsavedPoints() const { return m_unsavedPoints; }
    Bytes bytesRead() const { return m_bytesRead; }
    /// When a file last grew.
    std::optional<TimePoint> lastOutputAt() const { return m_lastOutputAt; }
    std::optional<std::int64_t> totalSteps() const { return m_log.progress().value_or(TrainingProgress()).total; }
    /// What diverged before `attemptStart` is no longer said to.
    TrainingSummary summary(std::optional<TimePoint> attemptStart = {}) const;

private:
    struct Track {
        std::optional<MetricPoint> latest;
        MetricPoints unsaved;
        /// The first of the points up to the latest that are not finite.
        std::optional<MetricPoint> divergedAt;
        /// Which attempt the log was at when the latest came.
        int attempt = 1;
    };
    struct Series {
        /// By MetricStore::Origin.
        std::array<Track, 2> tracks;
        /// Of the event files that write it.
        std::string folder;

        const Track& newest(bool isOver) const;
    };
    /// So that a run's own folder has the first claim to a tag. Within a folder, names are in the order of their
    /// starts.
    struct ShallowFirst {
        bool operator()(const std::string& first, const std::string& second) const;
    };
    struct NameHash : std::hash<std::string_view> {
        using is_transparent = void;
    };
    using SeriesByName = std::unordered_map<std::string, Series, NameHash, std::equal_to<>>;

    bool readLog(bool isOver);
    bool readEvents(const std::string& path, EventFile& file, bool isOver);
    SeriesByName::value_type* seriesNamed(std::string_view name);
    void add(SeriesByName::value_type& series, MetricStore::Origin origin, const MetricPoint& point);
    void note(const std::string& sentence);

    JobId m_job;
    std::string m_logPath;
    TrainingLog m_log;
    Watcher m_watcher;
    Bytes m_logOffset = 0;
    std::map<std::string, EventFile, ShallowFirst> m_eventFiles;
    std::map<std::string, Bytes> m_saved;
    bool m_isSavedAlready = false;
    bool m_isOver = false;

    SeriesByName m_series;
    std::size_t m_unsavedPoints = 0;
    Bytes m_bytesRead = 0;
    std::set<std::string> m_notes;
    TimePoint m_logReadAt;
    std::int64_t m_timeOfLines = 0;
    std::optional<TimePoint> m_lastOutputAt;
};

} // namespace pitwall
