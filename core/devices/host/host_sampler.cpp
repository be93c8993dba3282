#include "core/devices/host/host_sampler.h"

#include "core/process/process_table.h"
#include "core/system/file.h"

#include <algorithm>
#include <charconv>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace pitwall {

namespace {

constexpr std::size_t readingsRemembered = 4;

/// What follows `marker` in a file of /proc, up to the next blank.
std::string wordAfter(const char* path, std::string_view marker) {
    const auto text = readFile(path);
    const auto at = text ? text->find(marker) : std::string::npos;
    if (at == std::string::npos)
        return {};
    const auto begin = at + marker.size();
    return text->substr(begin, text->find_first_of(" \n", begin) - begin);
}

std::int64_t kernelKillCount() {
    return parseInteger(wordAfter("/proc/vmstat", "\noom_kill ")).value_or(0);
}

std::optional<double> memoryStall() {
    const std::string word = wordAfter("/proc/pressure/memory", "full avg10=");
    double percent = 0;
    const bool parsed = std::from_chars(word.data(), word.data() + word.size(), percent).ec == std::errc();
    return parsed ? std::optional(percent) : std::nullopt;
}

} // namespace

bool HostSampler::kernelKilledLately() const {
    return !m_killCounts.empty() && kernelKillCount() > m_killCounts.front();
}

HostReadings HostSampler::read() {
    HostReadings readings{.cpuCount = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))};
    if (const auto memory = readFile("/proc/meminfo")) {
        readings.memoryTotalBytes = kibibyteField(*memory, "MemTotal");
        if (const auto available = kibibyteField(*memory, "MemAvailable"); available && readings.memoryTotalBytes)
            readings.memoryUsedBytes = *readings.memoryTotalBytes - *available;
    }

    readings.memoryStallPercent = memoryStall();
    if (struct statvfs disk{}; statvfs(m_folder.c_str(), &disk) == 0 && disk.f_blocks > 0) {
        readings.diskFreeBytes = disk.f_bavail * disk.f_frsize;
        readings.diskTotalBytes = disk.f_blocks * disk.f_frsize;
    }
    m_killCounts.push_back(kernelKillCount());
    if (m_killCounts.size() > readingsRemembered)
        m_killCounts.pop_front();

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
