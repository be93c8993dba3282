#include "core/process/terminal_holder.h"

#include "core/base/text.h"
#include "core/process/terminal_messages.h"
#include "core/system/frame.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace pitwall {
namespace {

constexpr std::string_view ownFlag = "--terminal";
constexpr std::string_view guestFlag = "--guest-terminal";
/// The command starts with its first client, so that it has the right size and none of its output is missed.
constexpr Duration patienceForClient = std::chrono::minutes(1);
/// A client that takes nothing for so long, as on a laptop that is asleep, no longer holds the program up.
constexpr Duration longestStall = std::chrono::seconds(10);
constexpr std::size_t mostReplayed = 32'768;
constexpr std::size_t mostTypedAhead = 16 << 20;
constexpr int signalledStatus = 128;

class TerminalHolder {
public:
    TerminalHolder(TerminalRole role, const std::string& address, std::vector<std::string> command)
        : m_role(role), m_command(std::move(command)), m_listener(listenAt(address).orThrow()),
          m_master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
        std::array<char, 64> path{};
        if (m_master && unlockpt(m_master.get()) == 0 && ptsname_r(m_master.get(), path.data(), path.size()) == 0)
            m_slave = openFile(path.data(), O_RDWR | O_NOCTTY);
        // Other users could write to it through the group.
        if (!m_slave || fchmod(m_slave.get(), S_IRUSR | S_IWUSR) != 0)
            throw ErrorException(systemFailure("Cannot open a terminal"));
        resize({});
    }

    int run() {
        sigset_t caught;
        sigemptyset(&caught);
        for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGPIPE})
            sigaddset(&caught, signal);
        sigprocmask(SIG_BLOCK, &caught, nullptr);
        const Fd signals(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));

        for (const Duration startBy = steadyClock() + patienceForClient; !m_status;) {
            const bool waitsForClient = !m_toClient.empty() && !isStalled();
            std::array watched{
                pollfd{signals.get(), POLLIN, 0}, pollfd{m_listener.get(), POLLIN, 0},
                pollfd{m_master.get(), eventsFor(!waitsForClient, !m_toProgram.empty()), 0},
                pollfd{m_client.get(), eventsFor(m_toProgram.size() < mostTypedAhead, !m_toClient.empty()), 0}};
            poll(watched.data(), watched.size(), waitsForClient || !m_pid ? 1000 : -1);
            if (watched[3].revents != 0)
                serveClient();
            if (watched[2].revents != 0)
                serveProgram();
            if (watched[1].revents != 0)
                acceptClient();
            for (signalfd_siginfo signal{}; read(signals.get(), &signal, sizeof signal) > 0;)
                signal.ssi_signo == SIGCHLD ? reap() : signal.ssi_signo == SIGPIPE ? void() : hangUp();
            if (!m_pid && !m_status && steadyClock() > startBy)
                m_role == TerminalRole::Own ? start() : hangUp();
        }
        // What the program left behind may write for ever.
        for (int pieces = 0; pieces < 64 && serveProgram();)
            ++pieces;
        m_toClient += frameText(TerminalEnd{*m_status});
        for (pollfd client{m_client.get(), POLLOUT, 0}; m_client && !m_toClient.empty() && poll(&client, 1, 2000) > 0;)
            serveClient();
        return *m_status;
    }

private:
    static short eventsFor(bool reads, bool writes) {
        return static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
    }

    bool isStalled() const { return !m_toClient.empty() && steadyClock() - m_lastTaken > longestStall; }

    void resize(const TerminalSize& size) {
        const winsize window{static_cast<unsigned short>(size.rows), static_cast<unsigned short>(size.columns)};
        ioctl(m_master.get(), TIOCSWINSZ, &window);
    }

    void start() {
        const auto pid = tryCall([this] {
            const Environment environment = ownEnvironment();
            return spawn({.program = findProgram(m_command.front(), environment, currentDirectory()).orThrow(),
                          .arguments = m_command,
                          .environment = environment,
                          .directory = ".",
                          .output = m_slave.get(),
                          .input = m_slave.get(),
                          .takesTerminal = true})
                .orThrow();
        });
        if (pid) {
            m_pid = *pid;
        } else {
            show(pid.error().message + "\r\n");
            m_status = 127;
        }
    }

    void reap() {
        if (int status = 0; m_pid && waitpid(*m_pid, &status, WNOHANG) > 0)
            m_status = WIFEXITED(status) ? WEXITSTATUS(status) : signalledStatus + WTERMSIG(status);
    }

    /// As when a terminal's window is closed.
    void hangUp() {
        m_master = {};
        m_toProgram.clear();
        if (!m_pid)
            m_status = signalledStatus + SIGHUP;
    }

    /// The newest client takes over, since the last may be a connection that will never answer again.
    void acceptClient() {
        Fd client = acceptFrom(m_listener.get());
        if (!client)
            return;
        fcntl(client.get(), F_SETFL, O_NONBLOCK);
        m_client = std::move(client);
        m_reader = {};
        m_toClient = frameText(TerminalBytes{m_recent});
        m_lastTaken = steadyClock();
    }

    void serveClient() {
        if (const ssize_t sent = send(m_client.get(), m_toClient.data(), m_toClient.size(), MSG_NOSIGNAL); sent > 0) {
            m_toClient.erase(0, static_cast<std::size_t>(sent));
            m_lastTaken = steadyClock();
        }
        const bool hasLeft = m_reader.fillFrom(m_client.get()) == FrameReader::Fill::Ended;
        while (const auto frame = m_reader.next()) {
            if (const auto keys = frame->as<TerminalBytes>(); keys && m_master)
                m_toProgram += keys->bytes;
            else if (const auto size = frame->as<TerminalSize>())
                resize(*size);
            if (!m_pid && !m_status)
                start();
        }
        if (!hasLeft)
            return;
        m_client = {};
        m_toClient.clear();
        if (m_role == TerminalRole::Guest && !m_status)
            hangUp();
    }

    /// Returns whether there was output.
    bool serveProgram() {
        if (const ssize_t taken = write(m_master.get(), m_toProgram.data(), m_toProgram.size()); taken > 0)
            m_toProgram.erase(0, static_cast<std::size_t>(taken));
        std::array<char, 16384> buffer;
        const ssize_t size = read(m_master.get(), buffer.data(), buffer.size());
        if (size > 0)
            show({buffer.data(), static_cast<std::size_t>(size)});
        return size > 0;
    }

    void show(std::string_view bytes) {
        writeAll(STDOUT_FILENO, bytes);
        if (m_toClient.empty())
            m_lastTaken = steadyClock();
        if (m_client && !isStalled())
            m_toClient += frameText(TerminalBytes{std::string(bytes)});
        if (m_recent.append(bytes).size() > mostReplayed) {
            m_recent.erase(0, m_recent.size() - mostReplayed / 2);
            m_recent.erase(0, m_recent.find('\n') + 1);
        }
    }

    TerminalRole m_role;
    std::vector<std::string> m_command;
    Fd m_listener;
    Fd m_master;
    /// It is kept open, or the master would report a hang-up whenever the program had none.
    Fd m_slave;
    std::optional<int> m_pid;
    std::optional<int> m_status;
    Fd m_client;
    FrameReader m_reader;
    std::string m_toClient;
    std::string m_toProgram;
    Duration m_lastTaken{};
    /// What a new client is shown first.
    std::string m_recent;
};

} // namespace

std::string terminalAddress(const std::string& token) {
    // Everyone can list these names.
    return fmt::format("@pitwall-terminal-{:016x}", stableHash(token));
}

std::vector<std::string> heldOnTerminal(TerminalRole role, const std::string& address,
                                        const std::vector<std::string>& command) {
    // Only a supervisor starts it, and so this is that program, even if it has been replaced since.
    std::vector<std::string> words{"/proc/self/exe", std::string(role == TerminalRole::Own ? ownFlag : guestFlag),
                                   address};
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

bool asksForTerminal(std::span<const std::string> arguments) {
    return arguments.size() > 3 && isAmong(arguments[1], {ownFlag, guestFlag});
}

int holdTerminal(std::span<const std::string> arguments) {
    prctl(PR_SET_NAME, std::string(terminalHolderName).c_str());
    const auto status = tryCall([&] {
        return TerminalHolder(arguments[1] == ownFlag ? TerminalRole::Own : TerminalRole::Guest, arguments[2],
                              {arguments.begin() + 3, arguments.end()})
            .run();
    });
    if (!status)
        writeAll(STDERR_FILENO, status.error().message + '\n');
    return status.valueOr(1);
}

} // namespace pitwall
