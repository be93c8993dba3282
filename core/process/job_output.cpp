#include "core/process/job_output.h"

#include "core/system/spawn.h"
#include "core/system/state_paths.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pitwall {
namespace {

/// No pipe holds more, so one move empties it.
constexpr std::size_t largestPipe = std::size_t{1} << 20;

// Its input is the lifeline, its output the log's name, and 3 the pipe. When the disk is full `cat` ends, and is
// started again, so that the job never finds the pipe without a reader.
constexpr std::string_view standbyScript = R"sh(exec 4<&0 5<&1 >/dev/null 2>&1
trap '' HUP INT TERM XFSZ
{
    printf %s "$0" >/proc/self/comm
    read -r _ <&4
    [ -s /proc/self/fd/5 ] || exit
    log=$(cat /proc/self/fd/5)
    until cat <&3 >>"$log"; do [ "$(head -c 65536 <&3 | wc -c)" -gt 0 ] || break; done
} &)sh";

} // namespace

Status JobOutput::startStandby() {
    return tryCall([this] {
        m_lifeline = {};
        auto [awaited, lifeline] = makePipe().orThrow();
        // It carries nothing, and a user's pipes share a budget of memory.
        fcntl(lifeline.get(), F_SETPIPE_SZ, 1);
        m_reading = makePipe().orThrow().first;
        m_logName = Fd(memfd_create("log", MFD_CLOEXEC));
        if (!m_logName)
            throw ErrorException(systemFailure("Cannot create a file in memory"));

        // It must not become a child of this process, where it would count as part of every job.
        prctl(PR_SET_CHILD_SUBREAPER, 0);
        Status started = spawnDetached({.program = "/bin/sh",
                                        .arguments = {"sh", "-c", std::string(standbyScript), std::string(standbyName)},
                                        .environment = {fmt::format("{}={}", serviceVariable, m_service),
                                                        "PATH=/usr/bin:/bin:/run/current-system/sw/bin"},
                                        .output = m_logName.get(),
                                        .channel = m_reading.get(),
                                        .input = awaited.get()});
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        std::move(started).orThrow();
        m_lifeline = std::move(lifeline);
        return Done{};
    });
}

Status JobOutput::openLog() {
    Fd log = openInFolder(m_logPath, O_WRONLY | O_CREAT);
    if (!log)
        return systemFailure("Cannot write the log " + m_logPath);
    m_log = std::move(log);
    return Done{};
}

Result<int> JobOutput::begin(const std::string& logPath) {
    return tryCall([&] {
        m_logPath = logPath;
        m_lostBytes = 0;
        openLog().orThrow();
        if (pollfd standby{m_lifeline.get(), 0, 0}; !m_lifeline || poll(&standby, 1, 0) != 0)
            startStandby().orThrow();
        // Each job gets an opening of its own, with flags that the last one cannot have changed.
        if (pwrite(m_logName.get(), logPath.data(), logPath.size(), 0) == std::ssize(logPath))
            m_writing = openFile(fmt::format("/proc/self/fd/{}", m_reading.get()), O_WRONLY);
        if (!m_writing)
            throw ErrorException(systemFailure("Cannot open a pipe for the job's output"));
        return m_writing.get();
    });
}

/// The log may have been emptied or removed to free space.
void JobOutput::seekEndOfLog() {
    if (struct stat status{}; fstat(m_log.get(), &status) == 0 && status.st_nlink == 0)
        (void)openLog();
    lseek(m_log.get(), 0, SEEK_END);
}

bool JobOutput::copy() {
    pollfd waiting{m_reading.get(), POLLIN, 0};
    if (poll(&waiting, 1, 0) <= 0 || (waiting.revents & POLLIN) == 0)
        return (waiting.revents & POLLHUP) == 0;
    seekEndOfLog();
    // The bytes are never in this process, so none is lost if it is killed.
    if (splice(m_reading.get(), nullptr, m_log.get(), nullptr, largestPipe, SPLICE_F_NONBLOCK) >= 0 || errno == EAGAIN)
        return true;
    std::string piece(largestPipe, '\0');
    piece.resize(static_cast<std::size_t>(std::max<ssize_t>(read(m_reading.get(), piece.data(), piece.size()), 0)));
    m_lostBytes += writeAll(m_log.get(), piece) ? 0 : std::ssize(piece);
    return true;
}

void JobOutput::write(std::string_view text) {
    if (text.empty())
        return;
    copy();
    seekEndOfLog();
    writeAll(m_log.get(), text);
}

void JobOutput::finish() {
    constexpr int mostLastPieces = 32;
    const bool wasOpen = static_cast<bool>(std::exchange(m_writing, {}));
    int pieces = 0;
    while (wasOpen && pieces < mostLastPieces && copy())
        ++pieces;
    m_log = {};
    // Something outside the job still has the pipe. The standby goes on copying that to this log, and not to the next.
    if (pieces == mostLastPieces || (m_logName && ftruncate(m_logName.get(), 0) != 0))
        m_lifeline = {};
}

} // namespace pitwall
