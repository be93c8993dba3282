#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// A node's devices of one kind, as a scheduler counts them.
struct DeviceGroup {
    std::string node;
    std::string model;
    DeviceKind kind = DeviceKind::Gpu;
    int first = 0;
    int count = 0;
};

/// No node has more. It keeps a wrong count from costing all our memory.
inline constexpr int mostDevicesOnANode = 1024;

/// Healthy and free, with no readings.
std::vector<Device> devicesOf(const Target& target, const DeviceGroup& group);
std::string deviceId(const Target& target, const std::string& node, DeviceKind kind, int index);
void makeUnavailable(Device& device, std::string reason, Health health = Health::Healthy);

/// Gives jobs their places among a node's devices, where the cluster tells only how many each has. A job keeps its
/// places from one poll to the next.
class Slots {
public:
    struct Claim {
        Job* job = nullptr;
        int count = 0;
        std::string pod;
    };

    /// Writes into both the devices and the jobs. The places that are not `known` are added to `unplaced`.
    void assign(std::vector<Device>& devices, std::vector<Claim> claims, std::set<std::string>& unplaced,
                const CardHolders& known = {});

private:
    std::map<std::string, JobId> m_holders;
};

} // namespace pitwall
