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
                           .schedulable = true});
    return devices;
}

void makeUnavailable(Device& device, std::string reason, Health health) {
    device.schedulable = false;
    device.health = health;
    if (health != Health::Healthy)
        device.healthReason = reason;
    device.unavailableReason = std::move(reason);
}

void Slots::assign(std::vector<Device>& devices, std::vector<Claim> claims, std::set<std::string>& unplaced,
                   const CardHolders& known) {
    enum Pass { Known, Kept, Any };
    const bool isOneJobs = claims.size() == 1 && claims.front().count >= std::ssize(devices);
    for (const Pass pass : {Known, Kept, Any}) {
        for (Device& device : devices) {
            const auto holder = known.find(device.id);
            const auto before = m_holders.find(device.id);
            const auto claim = std::ranges::find_if(claims, [&](const Claim& each) {
                return each.count > 0 &&
                       (pass == Known ? holder != known.end() && holder->second == each.pod
                                      : pass == Any || (before != m_holders.end() && before->second == each.job->id));
            });
            if (claim == claims.end() || !device.jobs.empty())
                continue;
            --claim->count;
            claim->job->progress.devices.push_back(device.id);
            m_holders[device.id] = claim->job->id;
            device.jobs.assign(1, claim->job->id);
            if (pass != Known && !isOneJobs)
                unplaced.insert(device.id);
        }
    }
}

} // namespace pitwall
