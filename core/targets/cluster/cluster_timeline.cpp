#include "core/targets/cluster/cluster_timeline.h"

#include "core/model/sweep.h"

namespace pitwall {

std::optional<Span> ClusterTimeline::spanOf(JobId holder, TimePoint now) const {
    if (const JobRecord* own = m_context.journal.live(holder)) {
        if (const auto start = own->detail().progress.startedAt)
            return Span{{}, SpanKind::Job, *start, now, SweepPoint(own->batch->spec, own->position).name(), {}, holder};
    } else if (const auto found = m_snapshot.jobs.find(holder); found != m_snapshot.jobs.end()) {
        const Job& other = found->second;
        if (const auto start = other.progress.startedAt)
            return Span{{},
                        SpanKind::Foreign,
                        *start,
                        now,
                        other.name + (other.billing.owner ? " (" + *other.billing.owner + ')' : "")};
    }
    return std::nullopt;
}

void ClusterTimeline::record() {
    const TimePoint now = wallClock();
    // This machine has slept.
    if (now - m_recordedAt > 3 * std::max<Duration>(m_snapshot.status.target.pollInterval, std::chrono::minutes(1)))
        interrupt();
    m_recordedAt = now;

    std::vector<Span> spans;
    for (const Device& device : m_snapshot.devices) {
        Span& state = m_health[device.id];
        state.to = now;
        if (state.health != device.health || state.label != device.healthReason.value_or("")) {
            if (state.health)
                spans.emplace_back(state).to -= Duration(1);
            state = {device.id, SpanKind::Health, now, now, device.healthReason.value_or(""), device.health};
        }
        spans.push_back(state);
        for (const JobId holder : device.jobs) {
            if (auto span = spanOf(holder, now))
                spans.emplace_back(std::move(*span)).subject = device.id;
        }
    }
    std::erase_if(m_health, [now](const auto& entry) { return entry.second.to != now; });
    m_context.readings.push([spans = std::move(spans)](ReadingStore& store) mutable { store.add(std::move(spans)); });
}

void ClusterTimeline::recordEnd(JobId job, const Job& outcome) {
    const JobRecord& record = *m_context.journal.live(job);
    const JobProgress& known = record.detail().progress;
    const auto start = known.startedAt ? known.startedAt : outcome.progress.startedAt;
    if (!start || !outcome.progress.finishedAt)
        return;
    std::vector<Span> spans;
    for (const std::string& device : outcome.progress.devices.empty() ? known.devices : outcome.progress.devices)
        spans.push_back({device,
                         SpanKind::Job,
                         *start,
                         *outcome.progress.finishedAt,
                         SweepPoint(record.batch->spec, record.position).name(),
                         {},
                         job,
                         1,
                         outcome.state == JobState::Failed});
    m_context.readings.push([spans = std::move(spans)](ReadingStore& store) { store.add(spans); });
}

void ClusterTimeline::read(const HistoryRequest& request, Receiver<std::optional<Timeline>> done) {
    const std::string prefix = m_snapshot.status.target.name + '/';
    std::vector<SeriesKey> keys;
    std::ranges::copy_if(request.series, std::back_inserter(keys),
                         [&](const SeriesKey& key) { return key.subject.starts_with(prefix); });
    std::vector<std::string> subjects;
    if (request.withSpans && request.spanSubjects)
        std::ranges::copy_if(*request.spanSubjects, std::back_inserter(subjects),
                             [&](const std::string& id) { return id.starts_with(prefix); });
    else if (request.withSpans)
        std::ranges::transform(m_snapshot.devices, std::back_inserter(subjects), &Device::id);
    if (keys.empty() && subjects.empty())
        return done(std::optional<Timeline>());

    const Timeline range{request.from, request.to, (request.to - request.from) / request.steps};
    m_context.readings.ask(
        [=, recordedAt = m_recordedAt](ReadingStore& store) {
            Timeline timeline = range;
            timeline.series = store.readSeries(keys, range.from, range.to, range.step);
            timeline.spans = store.readSpans(
                subjects, std::min(range.from, std::max(recordedAt, range.from - std::chrono::hours(1))), range.to);
            for (Span& span : timeline.spans)
                span.to = span.to == recordedAt ? wallClock() : span.to;
            std::erase_if(timeline.spans, [&](const Span& span) { return span.to <= range.from; });
            return std::optional(std::move(timeline));
        },
        std::move(done));
}

} // namespace pitwall
