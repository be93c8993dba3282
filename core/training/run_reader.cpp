#include "core/training/run_reader.h"

#include "core/base/text.h"
#include "core/model/metric_names.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>

#include <cmath>

namespace pitwall {
namespace {

using Origin = MetricStore::Origin;

constexpr Bytes bytesPerTurn = 4 * mebibyte;
constexpr Bytes bytesPerRead = 128 * kibibyte;
constexpr std::size_t mostEventFiles = 1000;
constexpr std::size_t mostNotes = 8;
/// A line has no time of its own. It gets the log's, if it cannot be more than this much older.
constexpr Duration vaguestTime = std::chrono::minutes(2);

struct FileState {
    Bytes size = 0;
    TimePoint changedAt;
};

FileState stateOfFile(const std::string& path) {
    struct stat about {};
    if (stat(path.c_str(), &about) != 0 || !S_ISREG(about.st_mode))
        return {};
    return {about.st_size, TimePoint(Duration(about.st_mtim.tv_sec * 1000 + about.st_mtim.tv_nsec / 1'000'000))};
}

} // namespace

bool RunReader::ShallowFirst::operator()(const std::string& first, const std::string& second) const {
    return std::pair(std::ranges::count(first, '/'), std::string_view(first)) <
           std::pair(std::ranges::count(second, '/'), std::string_view(second));
}

/// A writer flushes seldom, so the log is often ahead while the job runs.
const RunReader::Track& RunReader::Series::newest(bool isOver) const {
    const auto& [events, log] = tracks;
    return !events.latest || (!isOver && log.latest && log.latest->time > events.latest->time) ? log : events;
}

RunReader::RunReader(JobId job, std::string logPath, std::vector<MetricPattern> patterns,
                     std::map<std::string, Bytes> saved, TimePoint startedAt, Watcher watcher)
    : m_job(job), m_logPath(std::move(logPath)), m_log(std::move(patterns),
                                                       [this](std::string_view name, std::int64_t step, double value) {
                                                           if (auto* series = seriesNamed(name))
                                                               add(*series, Origin::Log, {step, value, m_timeOfLines});
                                                       }),
      m_watcher(std::move(watcher)), m_saved(std::move(saved)), m_logReadAt(startedAt) {
    for (const auto& [path, offset] : m_saved) {
        if (!path.empty())
            addEventFile(path);
    }
}

void RunReader::addEventFile(const std::string& path) {
    if (m_eventFiles.size() < mostEventFiles)
        m_eventFiles[path];
    else if (!m_eventFiles.contains(path))
        note(fmt::format("Only the first {} event files are read.", mostEventFiles));
}

void RunReader::note(const std::string& sentence) {
    if (m_notes.size() < mostNotes)
        m_notes.insert(printable(sentence));
}

RunReader::SeriesByName::value_type* RunReader::seriesNamed(std::string_view name) {
    if (const auto known = m_series.find(name); known != m_series.end())
        return &*known;
    // A name is a key in JSON.
    if (!isValidUtf8(name))
        return seriesNamed(printable(name));
    if (m_series.size() < maxMetricNames)
        return &*m_series.try_emplace(std::string(name)).first;
    static const std::string tooMany = fmt::format("Only the first {} metrics are kept.", maxMetricNames);
    m_notes.insert(tooMany);
    return nullptr;
}

void RunReader::add(SeriesByName::value_type& series, Origin origin, const MetricPoint& point) {
    Track& track = series.second.tracks[static_cast<std::size_t>(origin)];
    if (std::exchange(track.attempt, m_log.attemptsBegun()) != m_log.attemptsBegun())
        track.divergedAt.reset();
    // A bar draws the same frame again and again.
    if (track.latest && track.latest->step == point.step && track.latest->value == point.value)
        return;
    track.latest = point;
    if (std::isfinite(point.value))
        track.divergedAt.reset();
    else if (!track.divergedAt || track.divergedAt->step > point.step)
        track.divergedAt = point;
    // The two may count steps differently, and the log reports sooner.
    if (m_watcher && (origin == Origin::Log || !series.second.tracks.back().latest))
        m_watcher(series.first, point);
    if (m_isSavedAlready)
        return;
    for (; !track.unsaved.empty() && track.unsaved.back().step >= point.step; --m_unsavedPoints)
        track.unsaved.pop_back();
    track.unsaved.push_back(point);
    ++m_unsavedPoints;
}

bool RunReader::read(bool isOver) {
    m_isOver = isOver;
    const bool logHasMore = readLog(isOver);
    // A later file waits for the one before it, whose points it may replace.
    return std::ranges::any_of(m_eventFiles,
                               [&](auto& entry) { return readEvents(entry.first, entry.second, isOver); }) ||
           logHasMore;
}

bool RunReader::readLog(bool isOver) {
    const TimePoint now = wallClock();
    const auto [size, changedAt] = stateOfFile(m_logPath);
    if (size < m_logOffset) {
        m_logOffset = m_saved[""] = 0;
        m_log.finish();
    }
    const Fd log = size > m_logOffset ? openFile(m_logPath, O_RDONLY) : Fd();
    const Bytes saved = m_saved.contains("") ? m_saved.at("") : 0;
    if (log) {
        m_lastOutputAt = std::max(m_lastOutputAt, std::optional(changedAt));
        m_timeOfLines = changedAt - m_logReadAt <= vaguestTime ? changedAt.time_since_epoch().count() : 0;
    }
    for (const Bytes end = std::min(size, m_logOffset + bytesPerTurn); m_logOffset < end;) {
        m_isSavedAlready = m_logOffset < saved;
        const std::string bytes =
            readAt(log.get(), m_logOffset,
                   std::min({bytesPerRead, end - m_logOffset, m_isSavedAlready ? saved - m_logOffset : end}));
        if (bytes.empty())
            return false;
        m_log.feed(bytes);
        m_logOffset += std::ssize(bytes);
        m_bytesRead += std::ssize(bytes);
    }
    if (m_logOffset < size)
        return true;
    m_logReadAt = now;
    m_isSavedAlready = false;
    if (isOver)
        m_log.finish();
    return false;
}

bool RunReader::readEvents(const std::string& path, EventFile& file, bool isOver) {
    const auto [size, changedAt] = stateOfFile(path);
    if (file.isDamaged() || size <= file.offset())
        return false;
    const Fd opened = openFile(path, O_RDONLY);
    if (!opened)
        return note(systemFailure("Cannot read " + path).message + '.'), false;

    const std::string folder = parentDirectory(path);
    std::string_view folderName = std::string_view(folder).substr(folder.rfind('/') + 1);
    // PyTorch's add_hparams names its folder after the time, which would differ from run to run.
    if (mentions(folderName, ".") && folderName.find_first_not_of("0123456789.") == std::string_view::npos &&
        folderName.size() > 10)
        folderName = "hparams";
    const Bytes saved = m_saved.contains(path) ? m_saved.at(path) : 0;
    const Bytes before = file.offset();
    const bool hasMore = file.read(opened.get(), bytesPerTurn, [&](std::string_view tag, const MetricPoint& point) {
        auto* series = seriesNamed(tag);
        // Keras writes the same tags in a folder for each split.
        if (series && !series->second.folder.empty() && series->second.folder != folder)
            series = seriesNamed(fmt::format("{}/{}", folderName, tag));
        if (!series)
            return;
        if (series->second.folder.empty())
            series->second.folder = folder;
        m_isSavedAlready = file.offset() < saved;
        add(*series, Origin::Events, point);
    });
    m_bytesRead += file.offset() - before;
    if (file.offset() > before)
        m_lastOutputAt = std::max(m_lastOutputAt, std::optional(changedAt));
    if (file.isDamaged())
        note(fmt::format("{} is damaged at byte {}, and the rest of it is not read.", path, file.offset()));
    else if (isOver && !hasMore && file.offset() < size)
        note(fmt::format("{} ends in a torn record at byte {}.", path, file.offset()));
    return hasMore;
}

void RunReader::save(MetricStore& store) {
    for (auto& [name, series] : m_series) {
        for (const Origin origin : {Origin::Events, Origin::Log}) {
            MetricPoints& points = series.tracks[static_cast<std::size_t>(origin)].unsaved;
            if (!points.empty() && store.append(m_job, name, origin, points))
                note(fmt::format("A metric with more than {} points is thinned evenly.",
                                 withThousands(maxPointsPerMetric)));
            points = MetricPoints();
        }
    }
    m_unsavedPoints = 0;
    store.saveOffset(m_job, "", m_saved[""] = std::max(m_saved[""], m_logOffset));
    for (const auto& [path, file] : m_eventFiles)
        store.saveOffset(m_job, path, m_saved[path] = std::max(m_saved[path], file.offset()));
}

void RunReader::dropUnsaved(const std::string& why) {
    for (auto& [name, series] : m_series) {
        for (Track& track : series.tracks)
            track.unsaved = MetricPoints();
    }
    m_unsavedPoints = 0;
    note("Its curves have a gap. " + why);
}

TrainingSummary RunReader::summary(std::optional<TimePoint> attemptStart) const {
    TrainingSummary summary{.progress = m_log.progress(), .notes = {m_notes.begin(), m_notes.end()}};
    // Event files may be read after the log has moved on, but their points have times of their own.
    const auto isCurrent = [&](const Series& series, Origin origin) {
        const Track& track = series.tracks[static_cast<std::size_t>(origin)];
        if (origin == Origin::Log || m_log.attemptsBegun() == 1)
            return track.latest && track.attempt == m_log.attemptsBegun();
        return track.latest && TimePoint(Duration(track.latest->time)) >= attemptStart;
    };
    std::optional<std::int64_t> lastEventStep;
    bool hasCurrentEvents = false;
    for (const auto& [name, series] : m_series) {
        const Track& track = series.newest(m_isOver);
        if (!track.latest)
            continue;
        summary.metrics.emplace(name, MetricValue{track.latest->value});
        if (const auto& written = series.tracks.front().latest)
            lastEventStep = std::max(lastEventStep, std::optional(written->step));
        hasCurrentEvents |= isCurrent(series, Origin::Events);
        // A gradient's norm is often infinite in mixed precision, and so is the best loss before there is one.
        auto& divergence = summary.divergence;
        const Origin origin = track.divergedAt && &track == &series.tracks.front() ? Origin::Events : Origin::Log;
        const auto& diverged = series.tracks[static_cast<std::size_t>(origin)].divergedAt;
        if (diverged && isCurrent(series, origin) && kindOfMetric(name) == MetricKind::Loss &&
            !mentions(name, "best") &&
            (!divergence || std::tie(diverged->step, name) < std::tie(divergence->step, divergence->metric)))
            divergence = {name, diverged->step, {diverged->value}};
    }
    if (!summary.progress && lastEventStep)
        summary.progress = {.step = *lastEventStep, .isOfEarlierAttempt = !hasCurrentEvents};
    return summary;
}

} // namespace pitwall
