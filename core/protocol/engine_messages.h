#pragma once

#include "core/base/result.h"

#include <optional>

// The part of the protocol that is about a connection and the engine's own life.

namespace pitwall {

/// A peer that speaks 2 tolerates words that it does not know. The messages are otherwise those of 1.
inline constexpr int protocolVersion = 2;
inline constexpr int oldestProtocolVersion = 1;
inline constexpr std::string_view replyKind = "ok";

constexpr Vocabulary vocabularyOf(int protocol) {
    return protocol == 1 ? Vocabulary::Protocol1 : Vocabulary::Current;
}

/// Sent in place of a reply.
struct Refusal {
    static constexpr std::string_view kind = "error";
    Error error;

    static void describe(auto& self, auto&& key) { Error::describe(self.error, key); }
};

/// Opens every connection, with the range of versions that the client speaks. It gets no answer unless it is refused.
struct Hello {
    static constexpr std::string_view kind = "hello";
    int protocol = protocolVersion;
    /// The same as `protocol` if it is absent.
    std::optional<int> oldest;

    static void describe(auto& self, auto&& key) {
        key("protocol", self.protocol);
        key("oldest", self.oldest);
    }
};

struct EngineStatus {
    bool running = false;
    std::optional<int> pid;
    std::optional<std::string> version;
    /// It runs inside a window.
    std::optional<bool> embedded;
    std::string stateDirectory;

    static void describe(auto& self, auto&& key) {
        key("running", self.running);
        key("pid", self.pid);
        key("version", self.version);
        key("embedded", self.embedded);
        key("state_directory", self.stateDirectory);
    }
};

struct StatusRequest {
    static constexpr std::string_view kind = "status";
    using Reply = EngineStatus;

    static void describe(auto&, auto&&) {}
};

enum class StopMode { LeaveJobs, WaitForJobs, KillJobs };

constexpr auto enumNames(StopMode) {
    return std::to_array<std::string_view>({"leave", "wait", "kill"});
}

/// Answered once the engine has let go of its state.
struct StopRequest {
    static constexpr std::string_view kind = "stop";
    using Reply = Done;
    StopMode mode = StopMode::LeaveJobs;

    static void describe(auto& self, auto&& key) { key("mode", self.mode); }
};

/// Sent to every client when the user stops the engine, so that none of them starts it again.
struct Stopped {
    static constexpr std::string_view kind = "stopped";

    static void describe(auto&, auto&&) {}
};

} // namespace pitwall
