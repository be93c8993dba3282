#pragma once

#include "core/targets/cluster/shell.h"

namespace pitwall {

/// A shell whose scripts find Slurm's commands, the folder `$runs`, and `ask`, which fails on any error of a command.
class SlurmShell : private Shell {
public:
    explicit SlurmShell(const ClusterDriver::Context& context);

    ToolOutput run(const std::string& script);
    std::string output(const std::string& script);
    /// For what needs none of that.
    Shell& plain() { return *this; }
    using Shell::fetchEventFiles;
    using Shell::requireDirectory;
};

} // namespace pitwall
