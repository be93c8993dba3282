#include "core/system/command_queue.h"

#include "core/base/text.h"

#include <csignal>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr Duration firstPoll(2);
constexpr Duration slowestPoll(100);
constexpr int mostStartedAtExit = 16;
constexpr std::int64_t longestQuote = 200;
constexpr std::int64_t mostOutput = std::int64_t{1} << 20;

std::string lastWordsIn(const Fd& output) {
    const std::int64_t begin = std::max<std::int64_t>(0, fileSize(output.get()) - longestQuote);
    const std::string words = printable(split(trimmed(readAt(output.get(), begin, longestQuote)), '\n').back());
    return words.empty() ? words : ": " + words;
}

} // namespace

CommandQueue::~CommandQueue() {
    for (int started = 0; started < mostStartedAtExit && !m_waiting.empty(); ++started)
        (void)startFirst();
}

void CommandQueue::add(SpawnOptions options, std::string input) {
    if (m_waiting.size() >= maxWaiting)
        m_overflowed = true;
    else
        m_waiting.emplace_back(std::move(options), std::move(input));
    if (!isBusy())
        m_poll.start({}, [this] { advance(firstPoll); });
}

Status CommandQueue::startFirst() {
    auto [options, text] = std::move(m_waiting.front());
    m_waiting.pop_front();
    // Files in memory, since a pipe would block on a command that does not read it.
    const Fd input(memfd_create("input", MFD_CLOEXEC));
    m_output = Fd(memfd_create("output", MFD_CLOEXEC));
    if (!input || !writeAll(input.get(), text) || lseek(input.get(), 0, SEEK_SET) != 0)
        return systemFailure("Cannot prepare its input");
    options.input = input.get();
    options.output = m_output.get();
    const auto pid = spawn(options);
    if (!pid)
        return pid.error();
    m_pid = *pid;
    m_startedAt = steadyClock();
    return Done{};
}

void CommandQueue::advance(Duration wait) {
    std::optional<std::string> problem;
    bool finished = false;
    const bool late = steadyClock() - m_startedAt > deadline;
    if (int status = 0; m_pid != 0 && waitpid(m_pid, &status, WNOHANG) != 0) {
        m_pid = 0;
        finished = true;
        if (WIFSIGNALED(status))
            problem = late ? "was ended after " + formatDuration(deadline)
                           : fmt::format("was ended by signal {}", WTERMSIG(status));
        else if (status != 0)
            problem = fmt::format("exited with status {}{}", WEXITSTATUS(status), lastWordsIn(m_output));
    } else if (m_pid != 0 && (late || fileSize(m_output.get()) > mostOutput)) {
        // It has not been reaped, so the group's number is still its own.
        kill(-m_pid, SIGKILL);
    }

    if (m_pid == 0 && !m_waiting.empty()) {
        wait = firstPoll;
        if (const Status started = startFirst(); !started)
            problem = "did not start: " + started.error().message;
    } else if (m_pid == 0 && std::exchange(m_overflowed, false)) {
        problem = fmt::format("missed some events, as more than {} were waiting for it", maxWaiting);
    }
    if (m_pid != 0 || !m_waiting.empty() || m_overflowed)
        m_poll.start(wait, [this, wait] { advance(std::min(wait * 2, slowestPoll)); });
    if (finished || problem)
        onFinished(problem);
}

} // namespace pitwall
