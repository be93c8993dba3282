#pragma once

#include "core/devices/sysfs/system_files.h"

#include <set>

// What ROCm's kernel driver says of its GPUs and of their users.

namespace pitwall {

/// A whole card, or one of its partitions.
struct KfdNode {
    std::int64_t number = 0;
    std::string gpuId;
    /// The card's.
    std::string address;
    int partition = 0;
    /// "renderD128".
    std::string renderNode;
    /// "1002:74A1".
    std::string pciId;
    /// "GPU-" and 16 hex digits. Partitions share one, and APUs have none.
    std::optional<std::string> uuid;
    /// 90402 for gfx942.
    std::uint64_t gfxVersion = 0;
    std::optional<Bytes> memoryBytes;
    std::uint64_t hive = 0;
    std::set<std::int64_t> xgmiPeers;

    bool isApu() const;
    bool hasXgmiTo(const KfdNode& other) const {
        return (hive != 0 && hive == other.hive) || xgmiPeers.contains(other.number);
    }
};

/// It changes whenever the nodes do.
std::string kfdGeneration(SystemFiles& files);
/// In the runtime's order. Nothing if a node hangs, since the order is then not known. Adds to `unread` the files
/// that gave nothing, and without which a node is left out or incomplete.
std::optional<std::vector<KfdNode>> readKfdNodes(SystemFiles& files, std::vector<std::string>& unread);
/// By `gpuId`, those with a queue or memory there, under the host's pids. Nothing if they are not listed.
std::optional<std::map<std::string, std::vector<DeviceProcess>>> readKfdProcesses(SystemFiles& files);

} // namespace pitwall
