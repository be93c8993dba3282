#include "core/process/attempt_record.h"

#include "core/base/json_codec.h"
#include "core/process/record_file.h"
#include "core/process/terminal_messages.h"
#include "core/system/file.h"
#include "core/system/frame.h"

#include <sys/wait.h>

namespace pitwall {

PITWALL_JSON_CODEC(Farewell);
PITWALL_JSON_CODEC(LaunchOrder);
PITWALL_JSON_CODEC(AttemptRecord);
PITWALL_JSON_CODEC(SignalOrder);
PITWALL_JSON_CODEC(StopOrder);
PITWALL_JSON_CODEC(LimitOrder);
PITWALL_JSON_CODEC(TerminalOrder);
PITWALL_JSON_CODEC(TerminalBytes);
PITWALL_JSON_CODEC(TerminalEnd);
PITWALL_JSON_CODEC(TerminalSize);

void AttemptRecord::takeStatus(int status) {
    exitCode = WIFEXITED(status) ? std::optional(WEXITSTATUS(status)) : std::nullopt;
    signal = WIFEXITED(status) ? std::nullopt : std::optional(WTERMSIG(status));
}

std::optional<AttemptRecord> readAttemptRecord(const std::string& path) {
    if (!exists(path) && errno == ENOENT)
        return std::nullopt;
    FrameReader reader;
    reader.append(readRecordFile(path));
    AttemptRecord latest;
    while (const auto frame = reader.next())
        latest = frame->as<AttemptRecord>().value_or(latest);
    return latest;
}

} // namespace pitwall
