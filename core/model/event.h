#pragma once

#include "core/model/clock.h"
#include "core/model/ids.h"

namespace pitwall {

enum class Severity { Info, Warning, Fault };

constexpr auto enumNames(Severity) {
    return std::to_array<std::string_view>({"info", "warning", "fault"});
}

/// Something that happened to a device, or to a job through no act of its own.
struct Event {
    TimePoint time;
    Severity severity = Severity::Info;
    std::optional<std::string> device;
    std::optional<JobId> job;
    std::string kind;
    std::string message;

    static void describe(auto& self, auto&& key) {
        key("time", self.time);
        key("severity", self.severity);
        key("device", self.device);
        key("job", self.job);
        key("kind", self.kind);
        key("message", self.message);
    }
};

} // namespace pitwall
