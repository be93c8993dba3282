#pragma once

#include "core/base/environment.h"
#include "core/model/tpu.h"

#include <variant>

namespace pitwall {

/// What a user said about which TPU is meant.
struct TpuChoice {
    /// Absent means that the environment names it.
    std::optional<std::vector<std::string>> names;
    std::optional<std::string> project;
    std::optional<std::string> zone;
    /// Whether a missing project or zone may be asked of the metadata server. GCE_METADATA_HOST allows it too.
    bool askMetadata = false;
};

/// A TPU that is reached by its address, without the API.
struct DirectTpu {
    std::string name;
    std::vector<TpuEndpoint> endpoints;
};

using TpuAddress = std::variant<TpuName, DirectTpu>;

/// It uses the network only to ask the metadata server.
Result<TpuAddress> resolveTpu(const TpuChoice& choice, const Environment& environment);

/// Reads "10.0.0.2:2000,grpc://10.0.0.3".
Result<std::vector<TpuEndpoint>> parseEndpoints(std::string_view text);
/// Whether it is a host name or an IP address, and so safe to put in a URL.
bool isHostName(std::string_view text);

} // namespace pitwall
