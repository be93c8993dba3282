#include "core/client/terminal_client.h"

#include "core/process/terminal_messages.h"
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
constexpr char endOfInput = 0x04;

/// While it lasts, every key goes to the far terminal, Ctrl+C too.
class RawInput {
public:
    RawInput() : m_isTerminal(tcgetattr(STDIN_FILENO, &m_before) == 0) {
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

TerminalSize ownSize() {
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

std::optional<int> attachTo(const std::string& address, const std::stop_token& stop) {
    const Fd holder = connectToHolder(address, stop);
    const RawInput input;
    FrameReader reader;
    std::optional<TerminalSize> toldSize;
    std::array watched{pollfd{holder.get(), POLLIN, 0}, pollfd{STDIN_FILENO, POLLIN, 0}};
    for (std::array<char, 4096> keys; !stop.stop_requested();) {
        poll(watched.data(), watched.size(), toldSize ? lookIntervalMs : 0);
        if (const TerminalSize size = ownSize(); std::exchange(toldSize, size) != size)
            sendAll(holder.get(), frameText(size));
        if (watched[0].revents != 0) {
            const bool hasEnded = reader.fillFrom(holder.get()) == FrameReader::Fill::Ended;
            while (const auto frame = reader.next()) {
                if (const auto output = frame->as<TerminalBytes>())
                    writeAll(STDOUT_FILENO, output->bytes);
                else if (const auto end = frame->as<TerminalEnd>())
                    return end->status;
            }
            if (hasEnded)
                break;
        }
        if (watched[1].revents == 0)
            continue;
        const auto size = static_cast<std::size_t>(std::max<ssize_t>(read(STDIN_FILENO, keys.data(), keys.size()), 0));
        const std::string typed(keys.data(), size);
        // A terminal that has closed must not end the shell, as the end of a file does.
        if (input.isTerminal() && (typed.empty() || typed == std::string{detachKey}))
            break;
        sendAll(holder.get(), frameText(TerminalBytes{typed.empty() ? std::string{endOfInput} : typed}));
        watched[1].fd = typed.empty() ? -1 : STDIN_FILENO;
    }
    return std::nullopt;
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

std::optional<int> useTerminal(const TerminalAccess& access, const std::stop_token& stop) {
    return access.address ? attachTo(*access.address, stop)
                          : runInForeground(access.command, overlaid(ownEnvironment(), access.variables), stop);
}

} // namespace pitwall
