#pragma once

#include "core/process/terminal_messages.h"
#include "core/system/file.h"

#include <optional>
#include <vector>

namespace pitwall {

/// A command on a pseudo-terminal, or between two pipes, whose other ends this process keeps. Nothing here blocks.
class HeldProgram {
public:
    /// Throws ErrorException.
    HeldProgram(const std::vector<std::string>& command, const TerminalSize& size);

    bool isPiped() const { return m_isPiped; }
    /// Each is negative once it is closed.
    int input() const { return m_input.get(); }
    int output() const { return m_output.get(); }

    /// As a shell would give it, once the command has ended.
    std::optional<int> reap() const;
    void resize(const TerminalSize& size) const;
    /// A program that fills the screen then draws all of it.
    void askToRedraw() const;
    void endInput() { m_input = {}; }
    /// As when a terminal's window is closed.
    void hangUp();

private:
    void openTerminal();
    void openPipes();

    bool m_isPiped;
    Fd m_input;
    Fd m_output;
    /// The command's ends. They are kept open, or ours would report a hang-up whenever it had closed them.
    Fd m_itsInput;
    Fd m_itsOutput;
    int m_pid = 0;
};

} // namespace pitwall
