#pragma once

#include "core/model/device.h"
#include "core/model/event.h"
#include <functional>
#include <set>

namespace pitwall {

struct Moment {
    TimePoint wall;
    Duration steady{};
};

/// What an alert is about.
struct Subject {
    std::string id;
    /// It starts a sentence: "GPU 3", "This machine".
    std::string label;
    std::optional<std::string> device;
    /// The job concerned, or for a device the one that holds it.
    std::optional<JobId> job;
};

/// Something that is wrong just now.
struct Condition {
    std::string kind;
    Severity severity = Severity::Warning;
    /// It follows the subject's label.
    std::string phrase;
    std::string nextStep;
    /// How long it must last to be raised, and how long it must be gone to be cleared.
    Duration raiseAfter{};
    Duration clearAfter{};
    std::int64_t extent = 0;
    /// Tells apart conditions of one kind.
    std::string variant;
};

/// The worst of a subject's alerts.
struct Standing {
    Health health = Health::Healthy;
    std::optional<std::string> reason;
    std::optional<std::string> nextStep;
};

/// Turns what is seen each second into events that neither flap nor repeat. It has no clock and no I/O.
class AlertBook {
public:
    static constexpr std::size_t maxEvents = 10'000;

    AlertBook(std::vector<EventRecord> stored, std::string bootId, TimePoint now);

    /// Says of a kind of alert that the readings which would show it are missing.
    using Unread = std::function<bool(std::string_view kind)>;
    /// Everything that is wrong with the subject. Its other alerts end once they have been seen to be absent for long
    /// enough.
    void observe(const Subject& subject, const std::vector<Condition>& conditions, Moment now,
                 const Unread& isUnread = {});
    /// For a fault that is announced once. It lasts until a reboot, the user's word, or until `observe` has seen
    /// the same kind come and go.
    void latch(const Subject& subject, const Condition& condition, std::int64_t count, Moment now);
    /// For something that is over at once. A storm of like events is counted on the last few.
    void record(Event event);
    /// Ends the subject's alerts without calling that a recovery.
    void forget(const std::string& subject, TimePoint now);

    /// False if there is no such event.
    bool acknowledge(EventId id);
    /// Ends the subject's latched faults, and makes the others count as warnings until they get worse.
    void waive(const std::string& subject, TimePoint now);

    Standing standingOf(const std::string& subject) const;
    /// Of all its ongoing alerts.
    std::vector<std::string> phrasesOf(const std::string& subject) const;
    /// Of the subject's ongoing alert of that kind, if it has one.
    std::optional<std::int64_t> extentOf(const std::string& subject, std::string_view kind) const;
    /// Those that have an ongoing alert.
    std::set<std::string> subjects() const;
    const std::map<EventId, EventRecord>& records() const { return m_records; }

    struct Changes {
        std::vector<EventId> added;
        /// With the added ones.
        std::set<EventId> changed;
        std::vector<EventId> dropped;
    };
    Changes takeChanges() { return std::exchange(m_changes, {}); }

private:
    struct Track {
        std::optional<EventId> event;
        std::optional<Duration> presentSince;
        Duration clearsAt{};
        /// How often it has come back soon after clearing. Each time doubles the wait for the next clearing.
        int relapses = 0;
        std::optional<Duration> clearedAt;
    };
    using Tracks = std::map<std::string, Track>;

    void raise(Track& track, const Subject& subject, const Condition& condition, Moment now);
    void end(Track& track, TimePoint now);
    EventId add(EventRecord record);
    EventRecord& edit(EventId id);

    std::string m_bootId;
    std::map<EventId, EventRecord> m_records;
    std::map<std::string, Tracks> m_tracks;
    Changes m_changes;
};

} // namespace pitwall
