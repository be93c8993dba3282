#include "core/process/run_record.h"

#include "core/model/json_codec.h"
#include "core/process/record_file.h"
#include "core/system/file.h"
#include "core/system/frame.h"

namespace pitwall {

PITWALL_JSON_CODEC(Farewell);
PITWALL_JSON_CODEC(LaunchOrder);
PITWALL_JSON_CODEC(RunRecord);
PITWALL_JSON_CODEC(StopOrder);

std::optional<RunRecord> readRunRecord(const std::string& path) {
    if (!exists(path) && errno == ENOENT)
        return std::nullopt;
    FrameReader reader;
    reader.append(readRecordFile(path));
    RunRecord latest;
    while (const auto frame = reader.next())
        latest = frame->as<RunRecord>().value_or(latest);
    return latest;
}

} // namespace pitwall
