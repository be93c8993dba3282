#pragma once

#include "core/base/environment.h"
#include "core/base/result.h"

namespace pitwall {

struct CommandLine {
    /// The line uses pipes, variables, globs or the like. The other members are then of no use.
    bool needsShell = false;
    /// The NAME=value words before the program.
    Environment assignments;
    std::vector<std::string> words;
};

/// Splits a pasted command as a POSIX shell would, with quotes, backslashes, continued lines and comments.
Result<CommandLine> parseCommandLine(std::string_view text);
/// One word that a shell reads back as `text`.
std::string shellQuoted(std::string_view text);
/// A job's command as one would type it.
std::string commandText(const std::vector<std::string>& command, bool shell);

} // namespace pitwall
