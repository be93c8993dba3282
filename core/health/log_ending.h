#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pitwall {

struct Symptom;

/// An exception, or a line that reports trouble by itself.
struct LoggedError {
    /// Without the prefix of a rank, a host or a logger.
    std::string text;
    /// That part of the prefix which names a process, such as "[rank3]".
    std::string source;
    const Symptom* symptom = nullptr;
    bool isException = false;
    bool isFollowOn = false;
    /// It was raised from, or while handling, the source's last exception.
    bool isChained = false;
    /// Its traceback starts at the top of a program, so nothing seems to have caught it.
    bool isUncaught = false;
};

struct ReportedSignal {
    int signal = 0;
    std::vector<std::string> lines;
};

/// How a log ends: all that the program did not get past.
struct LogEnding {
    /// Oldest first.
    std::vector<LoggedError> errors;
    std::optional<ReportedSignal> childSignal;
    /// The rank that the launcher blames.
    std::optional<std::string> rootRank;
    /// The last line that is the program's own.
    std::optional<std::string> lastWords;
};

/// Its time is in proportion to the length of the rows.
LogEnding readLogEnding(const std::vector<std::string>& rows);

} // namespace pitwall
