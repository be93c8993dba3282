#pragma once

#include "core/system/spawn.h"
#include "tests/support/sandbox.h"

#include <csignal>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace pitwall::test {

/// `pitwall` on a pseudo-terminal, as in a user's window.
class TerminalRig {
public:
    TerminalRig(const Sandbox& box, const QStringList& arguments)
        : m_master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
        std::array<char, 64> path{};
        if (unlockpt(m_master.get()) != 0 || ptsname_r(m_master.get(), path.data(), path.size()) != 0)
            qFatal("there is no pseudo-terminal");
        resize(30, 100);
        const Fd slave = openFile(path.data(), O_RDWR | O_NOCTTY);
        std::vector<std::string> words{program("pitwall").toStdString()};
        for (const QString& argument : arguments)
            words.push_back(argument.toStdString());
        m_pid = spawn({.program = words.front(),
                       .arguments = words,
                       .environment = overlaid(box.variables(), {"TERM=dumb", "SHELL=/bin/bash"}),
                       .directory = box.path().toStdString(),
                       .output = slave.get(),
                       .input = slave.get(),
                       .takesTerminal = true})
                    .orThrow();
    }
    TerminalRig(const TerminalRig&) = delete;
    ~TerminalRig() {
        if (!status() && kill(m_pid, SIGKILL) == 0)
            waitpid(m_pid, nullptr, 0);
    }

    void type(const QByteArray& keys) const { QVERIFY(writeAll(m_master.get(), keys.toStdString())); }

    void resize(unsigned short rows, unsigned short columns) const {
        const winsize size{rows, columns};
        QCOMPARE(ioctl(m_master.get(), TIOCSWINSZ, &size), 0);
    }

    /// As when its window is closed.
    void close() { m_master = {}; }

    /// All that has been shown.
    const QByteArray& screen() {
        std::array<char, 4096> piece{};
        for (ssize_t size = 0; (size = read(m_master.get(), piece.data(), piece.size())) > 0;)
            m_screen.append(piece.data(), size);
        return m_screen;
    }

    /// Whether that comes to be shown, after whatever was last awaited.
    bool shows(const QByteArray& text) {
        if (!QTest::qWaitFor([&] { return screen().indexOf(text, m_seen) >= 0; }, patienceMs))
            return false;
        m_seen = m_screen.indexOf(text, m_seen) + text.size();
        return true;
    }

    /// Nothing while it runs.
    std::optional<int> status() {
        screen();
        if (int raw = 0; !m_status && waitpid(m_pid, &raw, WNOHANG) == m_pid)
            m_status = WIFEXITED(raw) ? WEXITSTATUS(raw) : -WTERMSIG(raw);
        return m_status;
    }

private:
    Fd m_master;
    int m_pid = 0;
    std::optional<int> m_status;
    QByteArray m_screen;
    qsizetype m_seen = 0;
};

#define VERIFY_SHOWS(terminal, text) QVERIFY2((terminal).shows(text), (terminal).screen().constData())

} // namespace pitwall::test
