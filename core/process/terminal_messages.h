#pragma once

// What the holder of a terminal and its client say to each other. A client may meet a holder of an earlier release, so
// keys may be added here but never changed.

#include <string>
#include <string_view>

namespace pitwall {

/// The first frame from a client, and sent again whenever its window changes.
struct TerminalSize {
    static constexpr std::string_view kind = "size";
    int rows = 24;
    int columns = 80;
    /// The client has no terminal. If it is the first, the command gets pipes in place of one.
    bool isPiped = false;

    bool operator==(const TerminalSize&) const = default;

    static void describe(auto& self, auto&& key) {
        key("rows", self.rows);
        key("columns", self.columns);
        key("piped", self.isPiped);
    }
};

/// Keys one way, and output the other.
struct TerminalBytes {
    static constexpr std::string_view kind = "bytes";
    std::string bytes;

    static void describe(auto& self, auto&& key) { key("bytes", self.bytes); }
};

/// What a shell adds to a signal's number.
inline constexpr int signalledStatus = 128;

/// From the holder, the command has ended. From a client, its input has.
struct TerminalEnd {
    static constexpr std::string_view kind = "end";
    /// As a shell would give it.
    int status = 0;

    static void describe(auto& self, auto&& key) { key("status", self.status); }
};

} // namespace pitwall
