#pragma once

#include "core/base/clock.h"
#include "core/base/environment.h"
#include "core/system/file.h"

#include <functional>
#include <stop_token>

namespace pitwall {

struct ProcessTraits;

/// A child starts in a session of its own, with default signal handling and no descriptors but these.
struct SpawnOptions {
    /// A path; see `findProgram`.
    std::string program;
    std::vector<std::string> arguments;
    Environment environment;
    std::string directory = "/";
    /// Standard output and error, or /dev/null.
    int output = -1;
    /// Becomes `channelDescriptor` in the child.
    int channel = -1;
    /// Standard input, or /dev/null.
    int input = -1;
    /// Standard error, if it is not to go with the output.
    int errors = -1;
    /// In place of this process's own.
    const ProcessTraits* traits = nullptr;
    /// Its input is a terminal, which becomes its controlling one.
    bool takesTerminal = false;
};

inline constexpr int channelDescriptor = 3;

/// The child's process id. The caller must reap it. After a failure errno says why.
Result<int> spawn(const SpawnOptions& options);
/// For a program that calls `detach`: returns once it has, leaving nothing to reap.
Status spawnDetached(const SpawnOptions& options);
/// Carries on in a process that is nobody's child.
void detach();

/// Where a shell with this environment and directory would find `name`, or why it would not.
Result<std::string> findProgram(const std::string& name, const Environment& environment, const std::string& directory);

struct ProgramOutput {
    /// Nothing when a signal or the deadline ended it.
    std::optional<int> exitCode;
    std::string text;
};

/// Takes a program's output as it comes, and returns whether it wants more.
using OutputSink = std::function<bool(std::string_view)>;

/// Runs a program to its end, or until the deadline, a stop request or the sink ends it with its process group. With a
/// sink, no text is kept.
Result<ProgramOutput> runToEnd(SpawnOptions options, Duration deadline, const std::stop_token& stop = {},
                               const OutputSink& sink = {});

} // namespace pitwall
