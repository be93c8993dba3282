#include "core/targets/cluster/tool.h"

#include "core/system/file.h"

#include <sys/mman.h>
#include <unistd.h>

namespace pitwall {

std::string ToolOutput::complaint() const {
    constexpr std::ptrdiff_t mostLines = 3;
    auto lines = linesOf(errors);
    lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), mostLines));
    return lines.empty() ? fmt::format("it exited with status {}", status) : abbreviated(join(lines, " "), 600);
}

ToolOutput runTool(const ClusterDriver::Context& context, const std::vector<std::string>& command,
                   std::string_view input, Duration deadline, const OutputSink& sink) {
    const auto program = findProgram(command.front(), context.environment, "/");
    if (!program)
        failWith(command.front() + " is not installed, or is not on the PATH");

    // Files in memory never fill up as a pipe does, so neither side can block the other.
    const Fd given(memfd_create("input", MFD_CLOEXEC));
    const Fd errors(memfd_create("errors", MFD_CLOEXEC));
    if (!given || !errors || !writeAll(given.get(), input) || lseek(given.get(), 0, SEEK_SET) != 0)
        throw ErrorException(systemFailure("Cannot run " + command.front()));

    bool wanted = true;
    const OutputSink watched = [&](std::string_view piece) { return wanted = sink(piece); };
    ProgramOutput output = runToEnd({.program = *program,
                                     .arguments = command,
                                     .environment = context.freshEnvironment(),
                                     .input = given.get(),
                                     .errors = errors.get()},
                                    deadline, context.stop, sink ? watched : nullptr)
                               .orThrow();
    if (!wanted)
        return {};
    if (!output.exitCode)
        failWith(context.stop.stop_requested()
                     ? "It was cancelled"
                     : fmt::format("{} gave no answer in {}", command.front(), formatDuration(deadline)));
    constexpr Bytes errorsKept = 16 * kibibyte;
    return {*output.exitCode, std::move(output.text),
            readAt(errors.get(), std::max<Bytes>(0, fileSize(errors.get()) - errorsKept), errorsKept)};
}

std::vector<std::string> linesOf(std::string_view text) {
    std::vector<std::string> lines;
    for (const std::string& line : split(text, '\n')) {
        if (!trimmed(line).empty())
            lines.emplace_back(trimmed(line));
    }
    return lines;
}

} // namespace pitwall
