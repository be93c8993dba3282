#include "core/monitor/recorder.h"

#include "core/health/job_conditions.h"
#include "core/model/sweep.h"
#include "core/system/file.h"

#include <fmt/format.h>
namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration longestInterval = 5s;
constexpr Duration usageSavingInterval = 1min;
constexpr std::int64_t devicesInUsualLimit = 8;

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

Recorder::Recorder(EventLoop& loop, StatePaths paths, Journal& journal, HealthMonitor& health,
                   RunningJobSource runningJobs)
    : m_paths(std::move(paths)), m_journal(journal), m_health(health), m_runningJobs(std::move(runningJobs)),
      m_history(loop, m_paths.history()), m_meteringLane(loop) {}

void Recorder::record(Observation observation, Task done) {
    // A process that is stuck on a dead file system keeps whoever reads its memory map waiting too. The devices
    // are then recorded without the jobs.
    if (m_meteringLane.backlog() > 0) {
        write(observation, {});
        return done();
    }
    m_meteringLane.run(
        [metering = Metering{std::move(m_meter), m_runningJobs()}, paths = m_paths](const std::stop_token&) mutable {
            metering.readings = metering.meter.read(metering.jobs, steadyClock());
            for (const RunningJob& job : metering.jobs) {
                if (!job.devices.empty())
                    metering.silences[job.id] = timeSinceWritten(paths.jobLog(job.id));
            }
            return std::move(metering);
        },
        [this, observation = std::move(observation), done = std::move(done)](Result<Metering> result) mutable {
            Metering metering = result ? std::move(*result) : Metering();
            // Later seconds may have been written meanwhile.
            observation.time = std::max(observation.time, m_last.value_or(Moment()).wall);
            write(observation, metering);
            m_meter = std::move(metering.meter);
            done();
        });
}

void Recorder::write(const Observation& observation, const Metering& metering) {
    const Duration interval = m_last ? steadyClock() - m_last->steady : Duration();
    noteClockChange(wallClock(), interval);

    const auto& [time, host, devices] = observation;
    Measurements measurements;
    std::vector<Span> spans;
    const std::string hostName(hostSubject);
    spans.push_back({.subject = hostName, .label = host.healthReason.value_or(""), .health = host.health});
    addKnown(measurements, hostName, Metric::Cpu, host.cpuPercent);
    addKnown(measurements, hostName, Metric::Memory, host.memoryUsedBytes);
    for (const Device& device : devices) {
        for (const Metric metric : metricsOf(device.readings))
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
    followJobs(devices, metering, interval <= longestInterval ? interval : Duration(), measurements);

    const std::int64_t metered = std::ranges::count_if(devices, [](const Device& device) { return !device.node; });
    m_history.record({time, std::move(measurements), std::move(spans),
                      HistoryStore::usualSizeLimit / devicesInUsualLimit * std::max(devicesInUsualLimit, metered),
                      std::exchange(m_saveIsDue, false)});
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

void Recorder::followJobs(const std::vector<Device>& devices, const Metering& metering, Duration interval,
                          Measurements& measurements) {
    m_computing.clear();
    for (const RunningJob& job : metering.jobs) {
        // The attempt may have ended while it was being measured.
        const JobRecord* record = m_journal.live(job.id);
        if (!record || !record->detail().run || record->detail().progress.pid != job.pid)
            continue;
        const JobProgress& progress = record->detail().progress;
        if (!progress.startedAt)
            continue;
        std::vector<Device> cards;
        for (const std::string& id : job.devices) {
            if (const Device* device = findDevice(devices, id))
                cards.push_back(*device);
        }
        const JobMeter::Reading& reading = metering.readings.at(job.id);
        const auto [usage, isNew] = m_usage.try_emplace(job.id, progress.usage.value_or(JobUsage()));
        addToUsage(usage->second, job.id, cards, reading.residentBytes, isNew ? Duration() : interval);
        if (reading.cpuPercent && !isNew)
            addCpusToUsage(usage->second, *reading.cpuPercent / 100, interval);
        if (constexpr double tenthOfACpu = 10; reading.cpuPercent > tenthOfACpu)
            m_computing.insert(job.id);
        // A job that is seen only once would fill the history with series of one point.
        if (!isNew) {
            addKnown(measurements, subjectOf(job.id), Metric::Cpu, reading.cpuPercent);
            addKnown(measurements, subjectOf(job.id), Metric::Memory, reading.residentBytes);
        }
        if (!cards.empty())
            m_health.assessJob(job.id, cards, metering.silences.at(job.id));
    }
    if (steadyClock() - m_usageSavedAt >= usageSavingInterval)
        saveUsage();
}

void Recorder::saveUsage() {
    m_usageSavedAt = steadyClock();
    for (const auto& [job, usage] : m_usage)
        m_journal.edit(job).progress.usage = usage;
}

void Recorder::finish() {
    saveUsage();
    m_history.finish();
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
        m_journal.edit(job).progress.usage = usage.mapped();
        m_saveIsDue |= usage.mapped().observed > longestInterval;
    }
    for (Span& span : spansOf(job))
        m_history.addSpan(std::move(span));
}

void Recorder::read(const HistoryRequest& request, Receiver<Timeline> done) {
    if (const Status valid = tryCall([&] { return check(request), Done{}; }); !valid)
        return done(valid.error());
    std::vector<Span> running;
    for (const RunningJob& job : request.withSpans ? m_runningJobs() : std::vector<RunningJob>())
        std::ranges::move(spansOf(job.id), std::back_inserter(running));

    m_history.read(request, [running = std::move(running), done = std::move(done)](Result<Timeline> timeline) {
        if (timeline) {
            std::ranges::copy_if(running, std::back_inserter(timeline->spans), [&](const Span& span) {
                return span.from < timeline->to && span.to > timeline->from;
            });
            std::ranges::stable_sort(timeline->spans, {}, &Span::from);
        }
        done(std::move(timeline));
    });
}

} // namespace pitwall
