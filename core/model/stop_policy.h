#pragma once

#include "core/base/clock.h"
#include "core/base/signal_names.h"

#include <csignal>

namespace pitwall {

inline constexpr Duration defaultGrace = std::chrono::seconds(10);

/// How a job's processes are brought to an end.
struct StopPolicy {
    /// From the first signal to SIGKILL.
    std::optional<Duration> grace;
    /// The name of the first signal, if that is not SIGTERM.
    std::optional<std::string> signal;
    /// What the command leaves in the background is awaited, and not ended.
    bool waitsForBackground = false;

    Duration graceOrDefault() const { return grace.value_or(defaultGrace); }
    int signalOrDefault() const { return parseSignal(signal.value_or("TERM")).valueOr(SIGTERM); }

    bool operator==(const StopPolicy&) const = default;
    static void describe(auto& self, auto&& key) {
        key("grace_s", self.grace);
        key("stop_signal", self.signal);
        key("wait_background", self.waitsForBackground);
    }
};

} // namespace pitwall
