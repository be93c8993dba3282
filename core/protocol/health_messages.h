#pragma once

#include "core/model/event.h"
#include "core/model/timeline.h"

// The part of the protocol that is about events, history, mending and what benchmarks find.

namespace pitwall {

struct EventList {
    static constexpr std::string_view kind = "events";
    std::vector<Event> events;

    static void describe(auto& self, auto&& key) { key("events", self.events); }
};

/// All that are kept, oldest first, after a fresh reading of the devices.
struct EventsRequest {
    static constexpr std::string_view kind = "events";
    using Reply = EventList;

    static void describe(auto&, auto&&) {}
};

/// With no ids, every event that needs attention. Answered with the events that it applied to.
struct AcknowledgeRequest {
    static constexpr std::string_view kind = "acknowledge";
    using Reply = EventList;
    std::vector<std::string> ids;

    static void describe(auto& self, auto&& key) { key("ids", self.ids); }
};

/// Lifts the quarantine of the GPUs with these numbers or UUIDs, first taking back a driver that was let go.
struct ReturnRequest {
    static constexpr std::string_view kind = "return";
    using Reply = Done;
    std::vector<std::string> devices;

    static void describe(auto& self, auto&& key) { key("devices", self.devices); }
};

/// Ends a process of the user's own that is on a GPU but in no job. Answered when it is gone.
struct EndProcessRequest {
    static constexpr std::string_view kind = "end_process";
    using Reply = Done;
    int pid = 0;
    /// As it was when the user chose it.
    std::optional<std::int64_t> startTicks;
    Duration grace = defaultGrace;

    static void describe(auto& self, auto&& key) {
        key("pid", self.pid);
        key("start_ticks", self.startTicks);
        key("grace_s", self.grace);
    }
};

/// Quarantines a GPU on which the device benchmark got wrong results.
struct CorruptionRequest {
    static constexpr std::string_view kind = "corruption";
    using Reply = Done;
    std::string device;
    std::string evidence;
    /// Set when only a copy to that card was wrong. Then neither is quarantined, but no job gets both.
    std::optional<std::string> peer;

    static void describe(auto& self, auto&& key) {
        key("device", self.device);
        key("evidence", self.evidence);
        key("peer", self.peer);
    }
};

/// A job benchmark's result, from which runs of that command are estimated until they have a record of their own.
struct ScoreRequest {
    static constexpr std::string_view kind = "score";
    using Reply = Done;
    /// See `commandFamily`.
    std::string family;
    std::vector<std::string> devices;
    double workPerSecond = 0;

    static void describe(auto& self, auto&& key) {
        key("family", self.family);
        key("devices", self.devices);
        key("work_per_s", self.workPerSecond);
    }
};

struct HistoryRequest {
    static constexpr std::string_view kind = "history";
    using Reply = Timeline;
    /// Series times steps.
    static constexpr std::int64_t maxValues = 500'000;
    static constexpr Duration longestRange = 2 * historySpan;

    TimePoint from;
    TimePoint to;
    std::int64_t steps = 1000;
    std::vector<SeriesKey> series;
    bool withSpans = false;
    /// With these, the spans of other devices may be left out.
    std::optional<std::vector<std::string>> spanSubjects;

    static void describe(auto& self, auto&& key) {
        key("from", self.from);
        key("to", self.to);
        key("steps", self.steps);
        key("series", self.series);
        key("with_spans", self.withSpans);
        key("span_subjects", self.spanSubjects);
    }
};

} // namespace pitwall
