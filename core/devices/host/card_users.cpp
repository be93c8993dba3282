#include "core/devices/host/card_users.h"

#include "core/devices/host/host_sampler.h"
#include "core/process/process_table.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pitwall {

bool isInPidNamespace() {
    // The kernel gives the first one a fixed number.
    static const bool inside = readLink("/proc/self/ns/pid") != "pid:[4026531836]";
    return inside;
}

void OwnerLookup::fill(DeviceProcess& process) {
    const auto info = readProcess(process.pid);
    struct stat status {};
    if (!info || stat(fmt::format("/proc/{}", process.pid).c_str(), &status) != 0)
        return;
    if (!m_userNames.contains(status.st_uid))
        m_userNames[status.st_uid] = userName(status.st_uid);
    process.name = printable(info->name);
    process.owner = m_userNames[status.st_uid];
    process.startTicks = info->startTicks;
    process.own = status.st_uid == geteuid();
}

void OwnerLookup::fillIfItHolds(DeviceProcess& process, std::initializer_list<std::string_view> driverFiles) {
    const std::string folder = fmt::format("/proc/{}/fd/", process.pid);
    const auto isDrivers = [&](const std::string& descriptor) {
        return std::ranges::any_of(driverFiles, std::bind_front(mentions, readLink(folder + descriptor)));
    };
    if (!isInPidNamespace() || std::ranges::any_of(listDirectory(folder), isDrivers))
        fill(process);
}

bool isSmall(const DeviceProcess& process, const Readings& card) {
    // A file manager takes tens of MiB and a browser a few hundred, while a framework's bare context comes near this.
    constexpr Bytes most = 512 * mebibyte;
    const auto memory = process.memoryBytes ? process.memoryBytes : card.memoryUsedBytes;
    return memory && *memory <= most;
}

} // namespace pitwall
