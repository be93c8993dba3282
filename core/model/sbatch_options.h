#pragma once

// Options as sbatch reads them, from its command line and from a script's #SBATCH lines. These throw ErrorException.

#include "core/base/clock.h"

#include <vector>

namespace pitwall {

struct SbatchOption {
    /// The long name, written out where it matters to Pitwall.
    std::string name;
    std::optional<std::string> value;
    /// In the script.
    int line = 0;

    /// One argument: "--time=30".
    std::string text() const { return "--" + name + (value ? '=' + *value : ""); }
};

struct Directives {
    std::vector<SbatchOption> options;
    /// The #SBATCH lines below the first command, which sbatch passes over.
    std::vector<int> lateLines;

    /// The last of that name.
    const SbatchOption* find(std::string_view name) const;
    std::optional<std::string> valueOf(std::string_view name) const;
};

/// From the values of `--sbatch`. One that would take over Pitwall's bookkeeping is refused.
std::vector<SbatchOption> extraSbatchOptions(const std::vector<std::string>& typed);

bool hasDirectives(std::string_view script);
Directives directivesIn(std::string_view script);
/// The line from which sbatch reads the same option back.
std::string directiveLine(const SbatchOption& option);

} // namespace pitwall
