#pragma once

#include "core/base/clock.h"
#include "core/base/ids.h"

namespace pitwall {

enum class Severity { Info, Warning, Fault };
constexpr auto enumNames(Severity) {
    return std::to_array<std::string_view>({"info", "warning", "fault"});
}
constexpr auto enumFallback(Severity) {
    return Severity::Warning;
}

/// Something that happened to a device or the host, or to a job through no act of its own.
struct Event {
    /// Absent from news of a job's end, which is passed on but not stored.
    std::optional<EventId> id;
    TimePoint time;
    Severity severity = Severity::Info;
    std::optional<std::string> device;
    std::optional<JobId> job;
    std::string kind;
    std::string message;
    std::optional<std::string> nextStep;
    /// How many occurrences it stands for.
    std::int64_t count = 1;
    /// It is an alert whose condition still holds.
    bool ongoing = false;
    std::optional<TimePoint> endedAt;
    bool acknowledged = false;
    /// The target whose own engine reported it.
    std::optional<std::string> target;

    /// A warning that has passed asks for nothing more, but a fault has to be seen by someone.
    bool needsAttention() const {
        return !acknowledged && (severity == Severity::Fault || (severity == Severity::Warning && !endedAt));
    }

    static void describe(auto& self, auto&& key) {
        key("id", self.id);
        key("time", self.time);
        key("severity", self.severity);
        key("device", self.device);
        key("job", self.job);
        key("kind", self.kind);
        key("message", self.message);
        key("next_step", self.nextStep);
        key("count", self.count);
        key("ongoing", self.ongoing);
        key("ended_at", self.endedAt);
        key("acknowledged", self.acknowledged);
        key("target", self.target);
    }
};

/// What an alert has to remember, beyond what users see, so that a later engine does not raise it again.
struct AlertState {
    std::string subject;
    std::string label;
    /// Tells the alerts of one subject apart.
    std::string key;
    /// What is wrong, as it follows the label: "fell off the bus".
    std::string phrase;
    /// The size of the problem, such as a count of errors. When it grows, that is news.
    std::int64_t extent = 0;
    /// Set when no reading shows the problem, so that only the user or a reboot ends it.
    std::optional<std::string> latchedInBoot;
    /// The user has returned the device to service in spite of it.
    bool waived = false;

    static void describe(auto& self, auto&& key) {
        key("subject", self.subject);
        key("label", self.label);
        key("key", self.key);
        key("phrase", self.phrase);
        key("extent", self.extent);
        key("latched_in_boot", self.latchedInBoot);
        key("waived", self.waived);
    }
};

struct EventRecord {
    Event event;
    /// Present while the event is ongoing.
    std::optional<AlertState> alert;

    static void describe(auto& self, auto&& key) {
        Event::describe(self.event, key);
        key("alert", self.alert);
    }
};

} // namespace pitwall
