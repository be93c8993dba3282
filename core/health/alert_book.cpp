#include "core/health/alert_book.h"
#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration relapseWindow = 1h;
constexpr int mostDoublings = 6;
constexpr Duration stormWindow = 10min;
constexpr int eventsPerStorm = 5;

std::string keyOf(const Condition& condition) {
    return condition.kind + condition.variant;
}

} // namespace

AlertBook::AlertBook(std::vector<EventRecord> stored, std::string bootId, TimePoint now) : m_bootId(std::move(bootId)) {
    for (EventRecord& record : stored) {
        const EventId id = record.event.id.value();
        const auto& alert = m_records.emplace(id, std::move(record)).first->second.alert;
        if (!alert)
            continue;
        Track& track = m_tracks[alert->subject][alert->key] = {.event = id};
        if (alert->latchedInBoot.value_or(m_bootId) != m_bootId)
            end(track, now);
    }
}

void AlertBook::observe(const Subject& subject, const std::vector<Condition>& conditions, Moment now,
                        const Unread& isUnread) {
    Tracks& tracks = m_tracks[subject.id];
    std::set<std::string> present;
    for (const Condition& condition : conditions) {
        Track& track = tracks[*present.insert(keyOf(condition)).first];
        track.presentSince = track.presentSince.value_or(now.steady);
        if (track.event && condition.extent > m_records.at(*track.event).alert->extent &&
            m_records.at(*track.event).alert->waived)
            end(track, now.wall);
        if (!track.event && now.steady - *track.presentSince >= condition.raiseAfter)
            raise(track, subject, condition, now);
        if (!track.event)
            continue;
        track.clearsAt = now.steady + condition.clearAfter * (1 << track.relapses);
        if (const AlertState& alert = *m_records.at(*track.event).alert;
            alert.latchedInBoot || condition.extent > alert.extent) {
            AlertState& edited = *edit(*track.event).alert;
            edited.latchedInBoot.reset();
            edited.extent = condition.extent;
        }
    }

    std::optional<TimePoint> troubledSince;
    for (auto& [key, track] : tracks) {
        if (present.contains(key) || (track.event && isUnread && isUnread(m_records.at(*track.event).event.kind)))
            continue;
        track.presentSince.reset();
        if (!track.event || now.steady < track.clearsAt || m_records.at(*track.event).alert->latchedInBoot)
            continue;
        troubledSince = std::min(troubledSince.value_or(now.wall), m_records.at(*track.event).event.time);
        end(track, now.wall);
        track.clearedAt = now.steady;
    }
    const bool isJob = subject.job && !subject.device;
    if (troubledSince && !isJob && standingOf(subject.id).health == Health::Healthy) {
        add({{.time = now.wall,
              .device = subject.device,
              .kind = "recovered",
              .message = fmt::format("{} is healthy again after {}.", subject.label,
                                     formatDuration(now.wall - *troubledSince))}});
    }
}

void AlertBook::raise(Track& track, const Subject& subject, const Condition& condition, Moment now) {
    const bool relapsed = track.clearedAt && now.steady - *track.clearedAt < relapseWindow;
    track.relapses = relapsed ? std::min(track.relapses + 1, mostDoublings) : 0;
    track.event = add({{.time = now.wall,
                        .severity = condition.severity,
                        .device = subject.device,
                        .job = subject.job,
                        .kind = condition.kind,
                        .message = fmt::format("{} {}.", subject.label, condition.phrase),
                        .nextStep = condition.nextStep,
                        .ongoing = true},
                       AlertState{subject.id, subject.label, keyOf(condition), condition.phrase, condition.extent}});
}

void AlertBook::latch(const Subject& subject, const Condition& condition, std::int64_t count, Moment now) {
    Track& track = m_tracks[subject.id][keyOf(condition)];
    if (track.event && m_records.at(*track.event).alert->waived)
        end(track, now.wall);
    if (!track.event) {
        raise(track, subject, condition, now);
        edit(*track.event).alert->latchedInBoot = m_bootId;
        edit(*track.event).event.count = count;
        return;
    }
    EventRecord& record = edit(*track.event);
    // A reading may show the fault before its announcement, which says more about it.
    if (std::exchange(record.alert->phrase, condition.phrase) == condition.phrase)
        record.event.count += count;
    record.event.message = fmt::format("{} {}.", subject.label, condition.phrase);
    record.event.acknowledged = false;
}

void AlertBook::record(Event event) {
    std::vector<EventId> alike;
    for (auto old = m_records.rbegin(); old != m_records.rend() && event.time - old->second.event.time < stormWindow;
         ++old) {
        if (const Event& other = old->second.event;
            other.message == event.message && other.device == event.device && other.job == event.job)
            alike.push_back(old->first);
    }
    if (std::ssize(alike) < eventsPerStorm)
        add({std::move(event)});
    else
        edit(alike.front()).event.count += event.count;
}

void AlertBook::forget(const std::string& subject, TimePoint now) {
    for (auto& [key, track] : m_tracks[subject]) {
        if (track.event)
            end(track, now);
    }
    m_tracks.erase(subject);
}

bool AlertBook::acknowledge(EventId id) {
    if (m_records.contains(id))
        edit(id).event.acknowledged = true;
    return m_records.contains(id);
}

void AlertBook::waive(const std::string& subject, TimePoint now) {
    for (auto& [key, track] : m_tracks[subject]) {
        if (!track.event || m_records.at(*track.event).event.severity != Severity::Fault)
            continue;
        EventRecord& record = edit(*track.event);
        record.event.acknowledged = record.alert->waived = true;
        if (record.alert->latchedInBoot || !track.presentSince)
            end(track, now);
    }
}

Standing AlertBook::standingOf(const std::string& subject) const {
    Standing worst;
    const auto tracks = m_tracks.find(subject);
    if (tracks == m_tracks.end())
        return worst;
    // Of equals the earliest is named, as the rest tend to follow from it.
    std::set<EventId> ongoing;
    for (const auto& [key, track] : tracks->second) {
        if (track.event)
            ongoing.insert(*track.event);
    }
    for (const EventId id : ongoing) {
        const auto& [event, alert] = m_records.at(id);
        const Health health = event.severity == Severity::Fault && !alert->waived ? Health::Faulty : Health::Degraded;
        if (health > worst.health)
            worst = {health, alert->phrase, event.nextStep};
    }
    return worst;
}

std::vector<std::string> AlertBook::phrasesOf(const std::string& subject) const {
    std::vector<std::string> phrases;
    if (const auto tracks = m_tracks.find(subject); tracks != m_tracks.end()) {
        for (const auto& [key, track] : tracks->second) {
            if (track.event)
                phrases.push_back(m_records.at(*track.event).alert.value().phrase);
        }
    }
    return phrases;
}

std::optional<std::int64_t> AlertBook::extentOf(const std::string& subject, std::string_view kind) const {
    const auto tracks = m_tracks.find(subject);
    if (tracks == m_tracks.end())
        return std::nullopt;
    const auto track = tracks->second.find(std::string(kind));
    return track == tracks->second.end() || !track->second.event
               ? std::nullopt
               : std::optional(m_records.at(*track->second.event).alert->extent);
}

std::set<std::string> AlertBook::subjects() const {
    std::set<std::string> troubled;
    for (const auto& [subject, tracks] : m_tracks) {
        if (std::ranges::any_of(tracks, [](const auto& entry) { return entry.second.event.has_value(); }))
            troubled.insert(subject);
    }
    return troubled;
}

void AlertBook::end(Track& track, TimePoint now) {
    EventRecord& record = edit(*std::exchange(track.event, std::nullopt));
    record.event.ongoing = false;
    record.event.endedAt = std::max(now, record.event.time);
    record.alert.reset();
}

EventId AlertBook::add(EventRecord record) {
    const EventId id{m_records.empty() ? 1 : static_cast<std::int64_t>(m_records.rbegin()->first) + 1};
    if (m_records.size() >= maxEvents) {
        const auto oldest = std::ranges::find_if(m_records, [](const auto& entry) { return !entry.second.alert; });
        if (oldest != m_records.end()) {
            m_changes.dropped.push_back(oldest->first);
            m_changes.changed.erase(oldest->first);
            std::erase(m_changes.added, oldest->first);
            m_records.erase(oldest);
        }
    }
    record.event.id = id;
    m_records.emplace(id, std::move(record));
    m_changes.added.push_back(id);
    m_changes.changed.insert(id);
    return id;
}

EventRecord& AlertBook::edit(EventId id) {
    m_changes.changed.insert(id);
    return m_records.at(id);
}

} // namespace pitwall
