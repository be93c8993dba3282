#include "core/process/held_program.h"

#include "core/system/identity.h"
#include "core/system/spawn.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

namespace pitwall {
namespace {

Fd copyOf(const Fd& file) {
    return Fd(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
}

} // namespace

HeldProgram::HeldProgram(const std::vector<std::string>& command, const TerminalSize& size) : m_isPiped(size.isPiped) {
    m_isPiped ? openPipes() : openTerminal();
    for (const int ours : {input(), output()})
        fcntl(ours, F_SETFL, O_NONBLOCK);
    resize(size);
    const Environment environment = ownEnvironment();
    m_pid = spawn({.program = findProgram(command.front(), environment, currentDirectory()).orThrow(),
                   .arguments = command,
                   .environment = environment,
                   .directory = ".",
                   .output = m_itsOutput.get(),
                   .input = m_itsInput.get(),
                   .takesTerminal = !m_isPiped})
                .orThrow();
}

void HeldProgram::openPipes() {
    std::tie(m_itsInput, m_input) = makePipe().orThrow();
    std::tie(m_output, m_itsOutput) = makePipe().orThrow();
}

void HeldProgram::openTerminal() {
    m_output = Fd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    std::array<char, 64> path{};
    if (m_output && unlockpt(output()) == 0 && ptsname_r(output(), path.data(), path.size()) == 0)
        m_itsOutput = openFile(path.data(), O_RDWR | O_NOCTTY);
    termios settings{};
    // Other users could write to it through the group.
    if (!m_itsOutput || fchmod(m_itsOutput.get(), S_IRUSR | S_IWUSR) != 0 || tcgetattr(output(), &settings) != 0)
        throw ErrorException(systemFailure("Cannot open a terminal"));
    // So that Backspace takes a whole character.
    settings.c_iflag |= IUTF8;
    tcsetattr(output(), TCSANOW, &settings);
    m_input = copyOf(m_output);
    m_itsInput = copyOf(m_itsOutput);
}

std::optional<int> HeldProgram::reap() const {
    int status = 0;
    if (waitpid(m_pid, &status, WNOHANG) <= 0)
        return std::nullopt;
    return WIFEXITED(status) ? WEXITSTATUS(status) : signalledStatus + WTERMSIG(status);
}

void HeldProgram::resize(const TerminalSize& size) const {
    const winsize window{static_cast<unsigned short>(size.rows), static_cast<unsigned short>(size.columns)};
    ioctl(output(), TIOCSWINSZ, &window);
}

void HeldProgram::askToRedraw() const {
    if (const int group = tcgetpgrp(output()); group > 0)
        kill(-group, SIGWINCH);
}

void HeldProgram::hangUp() {
    if (m_isPiped && m_output)
        kill(-m_pid, SIGHUP);
    m_input = {};
    m_output = {};
}

} // namespace pitwall
