#include "core/targets/observation.h"

#include "core/model/sweep.h"

namespace pitwall {
namespace {

void addSpans(std::vector<Span>& spans, const Device& device, const TargetSnapshot& snapshot, const Journal& journal) {
    spans.push_back({.subject = device.id, .label = device.healthReason.value_or(""), .health = device.health});
    for (const JobId holder : device.jobs) {
        if (const JobRecord* own = journal.live(holder)) {
            spans.push_back({.subject = device.id,
                             .kind = SpanKind::Job,
                             .label = SweepPoint(own->batch->spec, own->position).name(),
                             .job = holder});
        } else if (const auto found = snapshot.jobs.find(holder); found != snapshot.jobs.end()) {
            const Job& other = found->second;
            spans.push_back({.subject = device.id,
                             .kind = SpanKind::Foreign,
                             .label = other.name + (other.owner ? " (" + *other.owner + ')' : "")});
        }
    }
}

} // namespace

void TargetObserver::addTo(Observation& observation, const std::vector<const TargetSnapshot*>& snapshots,
                           const Journal& journal) {
    auto before = std::exchange(m_recordedPolls, {});
    for (const TargetSnapshot* snapshot : snapshots) {
        if (!snapshot->isLive() || snapshot->keepsHistory)
            continue;
        const std::string& name = snapshot->status.target.name;
        const bool isNew = before[name] != (m_recordedPolls[name] = *snapshot->status.polledAt);
        for (const Device& device : snapshot->devices) {
            addSpans(observation.spans, device, *snapshot, journal);
            if (isNew)
                addReadings(observation.measurements, device);
        }
    }
}

} // namespace pitwall
