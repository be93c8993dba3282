#include "core/client/terminal_client.h"

#include "core/base/text.h"
#include "core/process/terminal_messages.h"
#include "core/process/terminal_modes.h"
#include "core/system/frame.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

namespace pitwall {
namespace {

/// Between looks at the window's size, and at whether to stop.
constexpr int lookIntervalMs = 50;
constexpr Duration patienceForHolder = std::chrono::seconds(15);

/// While it lasts, every key goes to the far terminal, Ctrl+C too.
class RawInput {
public:
    RawInput() : m_isTerminal(isOnTerminal() && tcgetattr(STDIN_FILENO, &m_before) == 0) {
        termios raw = m_before;
        cfmakeraw(&raw);
        if (m_isTerminal)
            tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    }
    RawInput(const RawInput&) = delete;
    ~RawInput() {
        if (m_isTerminal)
            tcsetattr(STDIN_FILENO, TCSADRAIN, &m_before);
    }

    bool isTerminal() const { return m_isTerminal; }

private:
    termios m_before{};
    bool m_isTerminal;
};

TerminalSize ownSize(bool isTerminal) {
    if (!isTerminal)
        return {.isPiped = true};
    winsize window{};
    return ioctl(STDIN_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0
               ? TerminalSize{window.ws_row, window.ws_col}
               : TerminalSize();
}

/// Its holder may have only just been started.
Fd connectToHolder(const std::string& address, const std::stop_token& stop) {
    for (const Duration deadline = steadyClock() + patienceForHolder; !stop.stop_requested(); poll(nullptr, 0, 10)) {
        if (Fd holder = connectTo(address))
            return holder;
        if (steadyClock() > deadline)
            throw ErrorException(failure("The job's terminal does not answer"));
    }
    return {};
}

/// As it is sent plainly, under xterm's modifyOtherKeys, and under kitty's keyboard protocol. Editors turn those on.
bool isDetachKey(std::string_view typed) {
    return isAmong(typed, {"\x1D", "\x1B[27;5;93~", "\x1B[93;5u"});
}

/// Returns whether to stay attached.
bool passInputOn(const Fd& holder, bool isTerminal, bool& hasEnded) {
    std::array<char, 4096> keys;
    const auto size = static_cast<std::size_t>(std::max<ssize_t>(read(STDIN_FILENO, keys.data(), keys.size()), 0));
    const std::string typed(keys.data(), size);
    if (isTerminal && (typed.empty() || isDetachKey(typed)))
        return false;
    hasEnded = typed.empty();
    sendAll(holder.get(), hasEnded ? frameText(TerminalEnd{}) : frameText(TerminalBytes{typed}));
    return true;
}

std::optional<int> relay(const Fd& holder, bool isTerminal, TerminalModes& modes, const std::stop_token& stop) {
    FrameReader reader;
    std::optional<TerminalSize> toldSize;
    for (bool inputHasEnded = false; !stop.stop_requested();) {
        if (const TerminalSize size = ownSize(isTerminal); std::exchange(toldSize, size) != size)
            sendAll(holder.get(), frameText(size));
        // To wait in sending could be to wait for a command that waits for its output to be read.
        pollfd room{holder.get(), POLLOUT, 0};
        const bool hasRoom = poll(&room, 1, 0) > 0;
        std::array watched{pollfd{holder.get(), static_cast<short>(hasRoom ? POLLIN : POLLIN | POLLOUT), 0},
                           pollfd{hasRoom && !inputHasEnded ? STDIN_FILENO : -1, POLLIN, 0},
                           pollfd{STDOUT_FILENO, 0, 0}};
        poll(watched.data(), watched.size(), lookIntervalMs);
        // With no terminal, that is the only sign that ssh has gone.
        if (watched[2].revents != 0)
            break;
        const bool hasEnded =
            (watched[0].revents & ~POLLOUT) != 0 && reader.fillFrom(holder.get()) == FrameReader::Fill::Ended;
        while (const auto frame = reader.next()) {
            if (const auto end = frame->as<TerminalEnd>())
                return end->status;
            const std::string output = frame->as<TerminalBytes>().value_or(TerminalBytes()).bytes;
            if (!writeAll(STDOUT_FILENO, output))
                return std::nullopt;
            modes.follow(output);
        }
        if (hasEnded || (watched[1].revents != 0 && !passInputOn(holder, isTerminal, inputHasEnded)))
            break;
    }
    return std::nullopt;
}

std::optional<int> attachTo(const std::string& address, const std::stop_token& stop) {
    const Fd holder = connectToHolder(address, stop);
    const RawInput input;
    TerminalModes modes;
    const auto status = relay(holder, input.isTerminal(), modes, stop);
    if (input.isTerminal())
        writeAll(STDOUT_FILENO, modes.undoing());
    return status;
}

/// Unlike Pitwall's other children it stays in this session, as it needs the terminal.
std::optional<int> runInForeground(std::vector<std::string> command, Environment environment,
                                   const std::stop_token& stop) {
    const std::string program = findProgram(command.front(), environment, currentDirectory()).orThrow();
    const auto pointersTo = [](std::vector<std::string>& words) {
        std::vector<char*> pointers(words.size() + 1);
        std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
        return pointers;
    };
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    errno = posix_spawn(&pid, program.c_str(), nullptr, &attributes, pointersTo(command).data(),
                        pointersTo(environment).data());
    posix_spawnattr_destroy(&attributes);
    if (pid == 0)
        throw ErrorException(systemFailure("Cannot start " + program));

    int status = 0;
    for (bool wasTold = false; waitpid(pid, &status, WNOHANG) == 0; poll(nullptr, 0, lookIntervalMs)) {
        if (stop.stop_requested() && !std::exchange(wasTold, true))
            kill(pid, SIGTERM);
    }
    return WIFEXITED(status) && !stop.stop_requested() ? std::optional(WEXITSTATUS(status)) : std::nullopt;
}

} // namespace

bool isOnTerminal() {
    return isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1;
}

std::optional<int> useTerminal(const TerminalAccess& access, const std::stop_token& stop) {
    return access.address ? attachTo(*access.address, stop)
                          : runInForeground(access.command, overlaid(ownEnvironment(), access.variables), stop);
}

} // namespace pitwall
