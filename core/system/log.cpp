#include "core/system/log.h"

#include "core/base/clock.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/system/file.h"

#include <fcntl.h>
#include <mutex>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr Bytes largestLog = 256 * kibibyte;
constexpr std::size_t longestLogLine = 1000;

struct LogFile {
    std::mutex mutex;
    std::string path;
};

LogFile& logFile() {
    // Never destroyed, as a thread that was left hanging may wake while the process exits.
    static auto* const file = new LogFile;
    return *file;
}

} // namespace

void logTo(std::string path) {
    const std::lock_guard lock(logFile().mutex);
    logFile().path = std::move(path);
}

void logLine(std::string_view text) {
    const std::lock_guard lock(logFile().mutex);
    const std::string& path = logFile().path;
    const Fd file = openFile(path, O_WRONLY | O_CREAT | O_APPEND);
    if (!file)
        return;
    writeAll(file.get(), fmt::format("{} [{}] {}\n", formatTimestamp(wallClock()), getpid(),
                                     printable(abbreviated(text, longestLogLine))));
    if (fileSize(file.get()) > largestLog)
        (void)rename(path.c_str(), (path + ".old").c_str());
}

Error unexpectedFailure(std::string_view activity) {
    try {
        throw;
    } catch (const std::exception& exception) {
        logLine(fmt::format("Unexpected exception while {}: {}", activity, exception.what()));
        return failure(fmt::format("An internal error came up while {}: {}", activity, exception.what()));
    }
}

} // namespace pitwall
