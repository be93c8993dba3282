#include "core/devices/host_sampler.h"

#include "core/process/process_table.h"
#include "core/system/file.h"

#include <pwd.h>
#include <unistd.h>

namespace pitwall {

HostReadings HostSampler::read() {
    HostReadings readings{.cpuCount = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))};
    if (const auto memory = readFile("/proc/meminfo")) {
        readings.memoryTotalBytes = kibibyteField(*memory, "MemTotal");
        if (const auto available = kibibyteField(*memory, "MemAvailable"); available && readings.memoryTotalBytes)
            readings.memoryUsedBytes = *readings.memoryTotalBytes - *available;
    }

    const auto statistics = readFile("/proc/stat");
    // "cpu  user nice system idle iowait irq softirq steal ..."
    const auto fields = split(statistics ? statistics->substr(0, statistics->find('\n')) : "", ' ');
    std::int64_t busy = 0;
    std::int64_t total = 0;
    for (std::size_t field = 2; field < std::min<std::size_t>(fields.size(), 10); ++field) {
        const std::int64_t ticks = parseInteger(fields[field]).value_or(0);
        total += ticks;
        busy += field == 5 || field == 6 ? 0 : ticks;
    }
    if (m_totalTicks > 0 && total > m_totalTicks)
        readings.cpuPercent = 100 * static_cast<double>(busy - m_busyTicks) / static_cast<double>(total - m_totalTicks);
    m_busyTicks = busy;
    m_totalTicks = total;
    return readings;
}

std::string userName(unsigned uid) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 16384> buffer;
    getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
    return found ? found->pw_name : std::to_string(uid);
}

} // namespace pitwall
