#include "core/monitor/recorder.h"

#include "core/health/job_conditions.h"
#include "core/model/sweep.h"

#include <fmt/format.h>
#include <sys/stat.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration longestInterval = 5s;
constexpr Duration usageSavingInterval = 1min;
constexpr std::int64_t devicesInUsualLimit = 8;

Duration timeSinceWritten(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? wallClock() - TimePoint(std::chrono::seconds(status.st_mtime))
                                            : Duration();
}

void addKnown(Measurements& measurements, const std::string& subject, Metric metric, std::optional<double> value) {
    if (value)
        measurements.emplace_back(SeriesKey{subject, metric}, *value);
}

void check(const HistoryRequest& request) {
    if (request.from >= request.to || request.from < TimePoint())
        throw ErrorException(badInput("the range must begin before it ends, and after 1970"));
    if (request.to - request.from > HistoryRequest::longestRange)
        throw ErrorException(
            badInput("the range is longer than the limit of " + durationText(HistoryRequest::longestRange)));
    if (request.steps < 1 ||
        request.steps > HistoryRequest::maxValues / std::max<std::int64_t>(1, std::ssize(request.series)))
        throw ErrorException(badInput(fmt::format(
            "{} series of {} steps are more than the limit of {} values; choose a longer step or a shorter range",
            request.series.size(), request.steps, HistoryRequest::maxValues)));
}

} // namespace

Recorder::Recorder(StatePaths paths, Journal& journal, HealthMonitor& health)
    : m_paths(std::move(paths)), m_journal(journal), m_health(health) {
    if (const auto opened = tryCall([this] { return &m_history.emplace(m_paths.history()); }); !opened)
        m_problem = opened.error().message;
}

std::optional<std::string> Recorder::problem() const {
    auto cause = m_problem || !m_history ? m_problem : m_history->problem();
    if (!cause)
        return std::nullopt;
    return fmt::format("History is not being recorded. {}{} Jobs are not affected.", *cause,
                       cause->ends_with('.') ? "" : ".");
}

void Recorder::record(TimePoint time, const std::vector<Device>& devices, const HostReadings& host,
                      const std::vector<RunningJob>& jobs, std::vector<Span> spans) {
    const Duration interval = m_last ? steadyClock() - m_last->steady : Duration();
    noteClockChange(wallClock(), interval);

    const std::string hostName(hostSubject);
    Measurements measurements;
    spans.push_back({.subject = hostName, .label = host.healthReason.value_or(""), .health = host.health});
    addKnown(measurements, hostName, Metric::Cpu, host.cpuPercent);
    addKnown(measurements, hostName, Metric::Memory, host.memoryUsedBytes);
    for (const Device& device : devices) {
        for (const Metric metric : deviceMetrics)
            addKnown(measurements, device.id, metric, readingOf(device.readings, metric));
        spans.push_back({.subject = device.id, .label = device.healthReason.value_or(""), .health = device.health});
        for (const DeviceProcess& process : device.readings.knownProcesses()) {
            if (process.isForeign())
                spans.push_back({.subject = device.id,
                                 .kind = SpanKind::Foreign,
                                 .label = fmt::format("{} ({})", process.name.value_or("a process"),
                                                      process.owner.value_or("owner unknown"))});
        }
    }
    followJobs(devices, jobs, interval <= longestInterval ? interval : Duration(), measurements);
    if (!m_history)
        return;

    m_history->setSizeLimit(HistoryStore::usualSizeLimit / devicesInUsualLimit *
                            std::max(devicesInUsualLimit, std::ranges::count_if(devices, [](const Device& device) {
                                         return !device.node;
                                     })));
    const Status recorded = tryCall([&] {
        m_history->record(time, measurements, std::move(spans));
        return Done{};
    });
    m_problem = recorded ? std::nullopt : std::optional(recorded.error().message);
    if (std::exchange(m_saveIsDue, false))
        m_history->save();
}

void Recorder::noteClockChange(TimePoint time, Duration interval) {
    const auto last = std::exchange(m_last, Moment{time, steadyClock()});
    const Duration leap = last ? time - last->wall - interval : Duration();
    if (leap > longestInterval)
        m_health.record(
            {.kind = "clock_changed",
             .message = fmt::format("The machine slept for {}, or its clock was put forward.", formatDuration(leap))});
    else if (leap < -longestInterval)
        m_health.record(
            {.kind = "clock_changed",
             .message = fmt::format("The clock was put back by {}. The newer readings of that time are kept.",
                                    formatDuration(-leap))});
}

void Recorder::followJobs(const std::vector<Device>& devices, const std::vector<RunningJob>& jobs, Duration interval,
                          Measurements& measurements) {
    const auto readings = m_meter.read(jobs, steadyClock());
    for (const RunningJob& job : jobs) {
        const JobProgress& progress = m_journal.live(job.id)->detail().progress;
        if (!progress.startedAt)
            continue;
        std::vector<Device> cards;
        for (const std::string& id : job.devices) {
            if (const Device* device = findDevice(devices, id))
                cards.push_back(*device);
        }
        const JobMeter::Reading& reading = readings.at(job.id);
        const auto [usage, isNew] = m_usage.try_emplace(job.id, progress.usage.value_or(JobUsage()));
        addToUsage(usage->second, job.id, cards, reading.residentBytes, isNew ? Duration() : interval);
        // A job that is seen only once would fill the history with series of one point.
        if (!isNew) {
            addKnown(measurements, subjectOf(job.id), Metric::Cpu, reading.cpuPercent);
            addKnown(measurements, subjectOf(job.id), Metric::Memory, reading.residentBytes);
        }
        if (!cards.empty())
            m_health.assessJob(job.id, cards, timeSinceWritten(m_paths.jobLog(job.id)));
    }
    if (steadyClock() - m_usageSavedAt >= usageSavingInterval)
        saveUsage();
}

void Recorder::saveUsage() {
    m_usageSavedAt = steadyClock();
    for (const auto& [job, usage] : m_usage)
        m_journal.edit(job).editDetail().progress.usage = usage;
}

void Recorder::save() {
    saveUsage();
    if (m_history)
        m_history->save();
}

std::optional<JobUsage> Recorder::usageOf(JobId job) const {
    const auto found = m_usage.find(job);
    return found == m_usage.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Span> Recorder::spansOf(JobId id) const {
    const JobRecord& job = *m_journal.live(id);
    const JobProgress& progress = job.detail().progress;
    if (!progress.startedAt || job.batch->ownQueue)
        return {};
    // A lost job's end was not seen, so it is drawn only as far as it was watched.
    const TimePoint end = job.state == JobState::Lost
                              ? *progress.startedAt + progress.usage.value_or(JobUsage()).observed
                              : progress.finishedAt.value_or(wallClock());
    const Span span{.subject = std::string(hostSubject),
                    .kind = SpanKind::Job,
                    .from = std::min(*progress.startedAt, end),
                    .to = end,
                    .label = SweepPoint(job.batch->spec, job.position).name(),
                    .job = id,
                    .failed = job.state == JobState::Failed || job.state == JobState::Lost};
    std::vector<Span> spans(std::max<std::size_t>(progress.devices.size(), 1), span);
    for (std::size_t index = 0; index < progress.devices.size(); ++index)
        spans[index].subject = progress.devices[index];
    return spans;
}

void Recorder::attemptEnded(JobId job) {
    if (const auto usage = m_usage.extract(job)) {
        m_journal.edit(job).editDetail().progress.usage = usage.mapped();
        m_saveIsDue |= usage.mapped().observed > longestInterval;
    }
    if (!m_history)
        return;
    for (Span& span : spansOf(job))
        m_history->addSpan(std::move(span));
}

Timeline Recorder::read(const HistoryRequest& request, const std::vector<RunningJob>& jobs) {
    check(request);
    if (!m_history)
        throw ErrorException(failure(problem().value()));
    Timeline timeline = m_history->readSeries(request.series, request.from, request.to, request.steps);
    if (!request.withSpans)
        return timeline;
    timeline.spans = m_history->readSpans(timeline);
    for (const RunningJob& job : jobs) {
        for (Span& span : spansOf(job.id)) {
            if (span.from < timeline.to && span.to > timeline.from)
                timeline.spans.push_back(std::move(span));
        }
    }
    std::ranges::stable_sort(timeline.spans, {}, &Span::from);
    return timeline;
}

} // namespace pitwall
