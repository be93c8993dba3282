#include "core/targets/cluster/slots.h"

#include "core/base/json.h"

namespace pitwall {

std::string deviceId(const Target& target, const std::string& node, DeviceKind kind, int index) {
    return fmt::format("{}/{}/{}{}", target.name, node, nameOf(kind), index);
}

std::vector<Device> devicesOf(const Target& target, const DeviceGroup& group) {
    std::vector<Device> devices;
    for (int index = group.first; index < std::min(group.first + group.count, mostDevicesOnANode); ++index)
        devices.push_back({.id = deviceId(target, group.node, group.kind, index),
                           .index = index,
                           .kind = group.kind,
                           .name = printable(group.model),
                           .target = target.name,
                           .host = printable(group.node),
                           .health = Health::Healthy,
                           .schedulable = true,
                           .sampledAt = wallClock()});
    return devices;
}

void makeUnavailable(Device& device, std::string reason, Health health) {
    device.schedulable = false;
    device.health = health;
    if (health != Health::Healthy)
        device.healthReason = reason;
    device.unavailableReason = std::move(reason);
}

void Slots::assign(std::vector<Device>& devices, std::vector<Claim> claims) {
    for (const bool keeping : {true, false}) {
        for (Device& device : devices) {
            const auto before = m_holders.find(device.id);
            const auto claim = std::ranges::find_if(claims, [&](const Claim& each) {
                return each.count > 0 && (!keeping || (before != m_holders.end() && before->second == each.job->id));
            });
            if (claim == claims.end() || !device.jobs.empty())
                continue;
            --claim->count;
            claim->job->progress.devices.push_back(device.id);
            m_holders[device.id] = claim->job->id;
            device.jobs.assign(1, claim->job->id);
        }
    }
}

} // namespace pitwall
