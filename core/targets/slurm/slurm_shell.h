#pragma once

#include "core/targets/cluster/shell.h"

namespace pitwall {

/// A shell whose scripts find Slurm's commands, aimed at the target's cluster, and `ask`, which fails if a command has.
class SlurmShell : private Shell {
public:
    explicit SlurmShell(const ClusterDriver::Context& context);

    ToolOutput run(const std::string& script);
    std::string output(const std::string& script);
    std::vector<std::string> interactiveCommand(const std::string& script, bool hasTerminal) {
        return Shell::interactiveCommand(m_prelude + script, hasTerminal);
    }
    /// For what needs none of that.
    Shell& plain() { return *this; }
    using Shell::fetchEventFiles;
    using Shell::requireDirectory;

private:
    std::string m_prelude;
};

} // namespace pitwall
