#pragma once

#include "core/base/shell_script.h"

namespace pitwall {

/// A program that starts a process for each rank, and the options by which it could undo a job's placement. An
/// option's name is compared with its underscores read as hyphens.
struct Launcher {
    std::string_view name;
    /// Set if it needs a subcommand, as `accelerate launch` does.
    std::string_view subcommand;
    std::vector<std::string_view> modules;
    std::vector<std::string_view> countOptions;
    /// With these it takes cards by their numbers on the machine, whichever the job was given.
    std::vector<std::string_view> cardOptions;
    /// The first is the one to advise.
    std::vector<std::string_view> portOptions;
    /// It takes a job's port from the environment unless it is given one.
    bool readsPort = false;
};

/// One use of a launcher.
struct LauncherCall {
    struct Option {
        std::string_view name;
        std::string value;
        /// In the script, with its value.
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    const Launcher* launcher = nullptr;
    /// Where in the script its options start.
    std::size_t optionsBegin = 0;
    /// Those before the training script.
    std::vector<Option> options;

    const Option* find(std::span<const std::string_view> names) const;
    /// If the command gives it as a number.
    std::optional<std::int64_t> processCount() const;
};

/// The result refers to the command's words.
std::optional<LauncherCall> launcherIn(const ShellCommand& command);

} // namespace pitwall
