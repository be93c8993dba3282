#pragma once

#include "core/model/tpu.h"

// Reads the documents of the Cloud TPU API, v1 and v2 alike. Any field may be absent or of an unexpected type, and is
// then unknown. Text that is not a JSON object throws ErrorException.

namespace pitwall {

TpuNode readNode(std::string_view json);

struct ApiPage {
    std::vector<TpuNode> nodes;
    std::vector<QueuedResource> queued;
    /// The zones that are missing from this answer.
    std::vector<std::string> unreachable;
    std::string nextToken;
};
ApiPage readPage(std::string_view json);

struct ApiOperation {
    std::string name;
    bool done = false;
    std::optional<std::string> error;
    std::optional<std::string> detail;
};
ApiOperation readOperation(std::string_view json);

/// The message in the body of an HTTP error, if it has one. It never throws.
std::optional<std::string> readErrorMessage(std::string_view body);
std::optional<std::string> readWorkerVersion(std::string_view json);

/// The value of TPU_CONFIG. What it leaves out is empty.
TpuName readTpuConfig(std::string_view json);

} // namespace pitwall
