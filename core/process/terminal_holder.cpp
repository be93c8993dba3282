#include "core/process/terminal_holder.h"

#include "core/base/text.h"
#include "core/process/held_program.h"
#include "core/process/terminal_modes.h"
#include "core/system/frame.h"
#include "core/system/unix_socket.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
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
constexpr std::size_t mostPipedAhead = 65'536;

class TerminalHolder {
public:
    TerminalHolder(TerminalRole role, const std::string& address, std::vector<std::string> command)
        : m_role(role), m_command(std::move(command)), m_listener(listenAt(address).orThrow()) {
        sigset_t caught;
        sigemptyset(&caught);
        for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGPIPE})
            sigaddset(&caught, signal);
        sigprocmask(SIG_BLOCK, &caught, nullptr);
        m_signals = Fd(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
    }

    int run() {
        for (const Duration startBy = steadyClock() + patienceForClient; !m_status;) {
            const bool waitsForClient = !m_toClient.empty() && !isStalled();
            const bool takesInput = m_toProgram.size() < (isPiped() ? mostPipedAhead : mostTypedAhead);
            std::array watched{pollfd{m_signals.get(), POLLIN, 0}, pollfd{m_listener.get(), POLLIN, 0},
                               pollfd{m_program && !waitsForClient ? m_program->output() : -1, POLLIN, 0},
                               pollfd{m_program && !m_toProgram.empty() ? m_program->input() : -1, POLLOUT, 0},
                               pollfd{m_client.get(), eventsFor(takesInput, !m_toClient.empty()), 0}};
            poll(watched.data(), watched.size(), waitsForClient || !m_program ? 1000 : -1);
            if ((watched[4].revents & POLLOUT) != 0)
                sendToClient();
            if ((watched[4].revents & ~POLLOUT) != 0)
                readClient();
            feedProgram();
            if (watched[2].revents != 0)
                readProgram();
            if (watched[1].revents != 0)
                acceptClient();
            takeSignals();
            if (!m_program && !m_status && steadyClock() > startBy)
                m_role == TerminalRole::Own ? start({}) : hangUp();
        }
        sayFarewell(*m_status);
        return *m_status;
    }

private:
    static short eventsFor(bool reads, bool writes) {
        return static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
    }

    bool isPiped() const { return m_program && m_program->isPiped(); }
    /// A pipe's reader may take as long as it likes, and misses nothing.
    bool isStalled() const { return !isPiped() && !m_toClient.empty() && steadyClock() - m_lastTaken > longestStall; }

    void start(const TerminalSize& size) {
        try {
            m_program.emplace(m_command, size);
        } catch (const ErrorException& problem) {
            show(problem.what() + std::string("\r\n"));
            m_status = 127;
        }
    }

    void takeSignals() {
        for (signalfd_siginfo signal{}; read(m_signals.get(), &signal, sizeof signal) > 0;) {
            if (signal.ssi_signo == SIGCHLD && m_program && !m_status)
                m_status = m_program->reap();
            else if (signal.ssi_signo != SIGCHLD && signal.ssi_signo != SIGPIPE)
                hangUp();
        }
    }

    void hangUp() {
        m_hasHungUp = true;
        if (m_status)
            return;
        if (m_program)
            m_program->hangUp();
        else
            m_status = signalledStatus + SIGHUP;
    }

    void sayFarewell(int status) {
        // What the program left behind may write for ever.
        for (int pieces = 0; pieces < 64 && readProgram();)
            ++pieces;
        m_toClient += frameText(TerminalEnd{status});
        while (m_client && !m_toClient.empty()) {
            std::array watched{pollfd{m_client.get(), POLLOUT, 0}, pollfd{m_signals.get(), POLLIN, 0}};
            if (poll(watched.data(), watched.size(), isPiped() && !m_hasHungUp ? -1 : 2000) <= 0 ||
                (watched[0].revents & ~POLLOUT) != 0)
                return;
            sendToClient();
            takeSignals();
        }
    }

    /// The newest client takes over a terminal, since the last may be a connection that will never answer again.
    void acceptClient() {
        Fd client = acceptFrom(m_listener.get());
        if (!client || isPiped())
            return;
        m_toClient += frameText(TerminalBytes{"\r\nAnother terminal has taken over.\r\n"});
        sendToClient();
        fcntl(client.get(), F_SETFL, O_NONBLOCK);
        m_client = std::move(client);
        m_reader = {};
        m_toClient = frameText(TerminalBytes{m_modesBeforeRecent.setting() + withoutQueries(m_recent)});
        m_lastTaken = steadyClock();
        if (m_program)
            m_program->askToRedraw();
    }

    void sendToClient() {
        if (const ssize_t sent = send(m_client.get(), m_toClient.data(), m_toClient.size(), MSG_NOSIGNAL); sent > 0) {
            m_toClient.erase(0, static_cast<std::size_t>(sent));
            m_lastTaken = steadyClock();
        }
    }

    void readClient() {
        bool hasLeft = m_reader.fillFrom(m_client.get()) == FrameReader::Fill::Ended;
        while (const auto frame = m_reader.next()) {
            if (const auto keys = frame->as<TerminalBytes>())
                m_toProgram += keys->bytes;
            else if (const auto size = frame->as<TerminalSize>(); size && !m_status)
                m_program ? m_program->resize(*size) : start(*size);
            // Ctrl+D in its place would end a shell that somebody has left running.
            else if (frame->as<TerminalEnd>())
                (isPiped() ? m_inputHasEnded : hasLeft) = true;
        }
        if (!hasLeft || m_status)
            return;
        sendToClient();
        m_client = {};
        m_toClient.clear();
        if (m_role == TerminalRole::Guest || isPiped())
            hangUp();
    }

    void feedProgram() {
        if (!m_program)
            return;
        if (m_program->input() < 0)
            m_toProgram.clear();
        if (const ssize_t taken =
                m_toProgram.empty() ? 0 : write(m_program->input(), m_toProgram.data(), m_toProgram.size());
            taken > 0)
            m_toProgram.erase(0, static_cast<std::size_t>(taken));
        if (m_inputHasEnded && m_toProgram.empty())
            m_program->endInput();
    }

    /// Returns whether there was output.
    bool readProgram() {
        std::array<char, 16384> buffer;
        const ssize_t size = m_program ? read(m_program->output(), buffer.data(), buffer.size()) : 0;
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
            const std::size_t excess = m_recent.size() - mostReplayed / 2;
            const std::size_t dropped = std::max(excess, m_recent.find('\n', excess) + 1);
            m_modesBeforeRecent.follow(std::string_view(m_recent).substr(0, dropped));
            m_recent.erase(0, dropped);
        }
    }

    TerminalRole m_role;
    std::vector<std::string> m_command;
    Fd m_listener;
    Fd m_signals;
    std::optional<HeldProgram> m_program;
    std::optional<int> m_status;
    bool m_hasHungUp = false;

    Fd m_client;
    FrameReader m_reader;
    std::string m_toClient;
    std::string m_toProgram;
    bool m_inputHasEnded = false;
    Duration m_lastTaken{};
    /// What a new client is shown first.
    std::string m_recent;
    TerminalModes m_modesBeforeRecent;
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
