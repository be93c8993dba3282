#include "core/engine/hook_commands.h"

#include "core/base/text.h"

#include <csignal>
#include <mutex>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr std::size_t mostWaitingHooks = 1000;
constexpr std::size_t mostStartedAtExit = 17;
constexpr Duration hookDeadline = std::chrono::seconds(30);
constexpr std::int64_t mostHookOutput = std::int64_t{1} << 20;

std::string lastWordsIn(const Fd& output) {
    constexpr std::int64_t longestQuote = 200;
    const std::int64_t begin = std::max<std::int64_t>(0, fileSize(output.get()) - longestQuote);
    const std::string words = printable(split(trimmed(readAt(output.get(), begin, longestQuote)), '\n').back());
    return words.empty() ? words : ": " + words;
}

} // namespace

struct HookCommands::Command {
    Command(SpawnOptions itsOptions, std::string itsInput)
        : options(std::move(itsOptions)), input(std::move(itsInput)) {}

    /// From the lane or from the destructor, whichever comes first.
    const Result<int>& start() {
        std::call_once(started, [this] {
            // Files in memory, since a pipe would block on a command that does not read it, and end one that outlives
            // us.
            const Fd file(memfd_create("input", MFD_CLOEXEC));
            output = Fd(memfd_create("output", MFD_CLOEXEC));
            options.input = file.get();
            options.output = output.get();
            options.directory = isDirectory(options.directory) ? options.directory : "/";
            const bool prepared = file && writeAll(file.get(), input) && lseek(file.get(), 0, SEEK_SET) == 0;
            pid = prepared ? spawn(options) : systemFailure("Cannot prepare its input");
        });
        return pid;
    }

    /// Returns its problem. On a stop request it is left to finish.
    std::optional<std::string> run(const std::stop_token& stop) {
        if (!start())
            return "did not start: " + pid.error().message;
        const Duration deadline = steadyClock() + hookDeadline;
        int status = 0;
        for (Duration pause(1); waitpid(*pid, &status, WNOHANG) == 0 && !stop.stop_requested();
             pause = std::min(pause * 2, Duration(50))) {
            // It has not been reaped, so the group's number is still its own.
            if (steadyClock() > deadline || fileSize(output.get()) > mostHookOutput)
                kill(-*pid, SIGKILL);
            std::this_thread::sleep_for(pause);
        }
        if (WIFSIGNALED(status))
            return steadyClock() > deadline ? "was ended after " + formatDuration(hookDeadline)
                                            : fmt::format("was ended by signal {}", WTERMSIG(status));
        if (status != 0)
            return fmt::format("exited with status {}{}", WEXITSTATUS(status), lastWordsIn(output));
        return std::nullopt;
    }

    SpawnOptions options;
    std::string input;
    std::once_flag started;
    Result<int> pid = 0;
    Fd output;
};

HookCommands::~HookCommands() {
    for (std::size_t index = 0; index < std::min(m_unfinished.size(), mostStartedAtExit); ++index)
        (void)m_unfinished[index]->start();
}

void HookCommands::add(SpawnOptions options, std::string input) {
    if (m_unfinished.size() > mostWaitingHooks) {
        m_overflowed = true;
        return;
    }
    const auto command = m_unfinished.emplace_back(std::make_shared<Command>(std::move(options), std::move(input)));
    m_lane.run([command](const std::stop_token& stop) { return command->run(stop); },
               [this](const Result<std::optional<std::string>>& problem) {
                   m_unfinished.pop_front();
                   m_watcher(problem ? *problem : "failed: " + problem.error().message);
                   if (m_unfinished.empty() && std::exchange(m_overflowed, false))
                       m_watcher(
                           fmt::format("missed some events, as more than {} were waiting for it", mostWaitingHooks));
               });
}

} // namespace pitwall
