#pragma once

// Which of a job's commands does its work.

#include <string>
#include <string_view>
#include <vector>

namespace pitwall {

/// The script or module that it runs, or else the program.
std::string nameFromCommand(const std::vector<std::string>& command, bool shell);

struct MainCommand {
    /// In the script, from its first word to its last.
    std::size_t begin = 0;
    std::size_t end = 0;
    /// Another command could be the trainer too, or this one is a shell that passes no argument on.
    bool isDoubtful = false;
};

/// The first of the likeliest: a launcher, then a script with a trainer's name, then Python, then any script.
MainCommand mainCommandOf(std::string_view script);

} // namespace pitwall
