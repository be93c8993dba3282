#pragma once

#include "core/system/spawn.h"
#include "core/targets/cluster/driver.h"

namespace pitwall {

struct ToolOutput {
    int status = 0;
    std::string out;
    std::string errors;

    /// The last lines of `errors` as one, or else the status.
    std::string complaint() const;
};

inline constexpr Duration toolDeadline = std::chrono::seconds(60);

/// Runs one of the user's programs. It throws if that is missing, or is cut short by the deadline or a stop. With a
/// sink, `out` stays empty, and a program that the sink has had enough of counts as having succeeded.
ToolOutput runTool(const ClusterDriver::Context& context, const std::vector<std::string>& command,
                   std::string_view input = {}, Duration deadline = toolDeadline, const OutputSink& sink = {});

[[noreturn]] inline void failWith(std::string message) {
    throw ErrorException(failure(std::move(message)));
}

/// The target is then left alone for a long while, or until the user connects to it.
[[noreturn]] inline void failSignIn(const std::string& problem) {
    throw ErrorException({ErrorKind::Failed,
                          problem + " Once you have signed in, press Sign in or run 'pitwall target connect'.",
                          signInField});
}

/// Its lines that are not blank, trimmed.
std::vector<std::string> linesOf(std::string_view text);

} // namespace pitwall
