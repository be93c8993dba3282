#include "core/devices/sysfs/drm_clients.h"

#include <fmt/format.h>
#include <set>

namespace pitwall {
namespace {

using Fields = std::map<std::string, std::string>;

// Looking through every process's files takes at most a thousandth of a CPU, unless that would be too seldom.
constexpr int restPerSearch = 1000;
constexpr Duration longestRest = std::chrono::seconds(30);

/// "12 KiB", "3 MiB", "400 ns" or a bare number.
std::int64_t amountIn(const std::string& value) {
    const auto words = split(value, ' ');
    const Bytes unit = words.back() == "KiB" ? kibibyte : words.back() == "MiB" ? mebibyte : 1;
    return std::clamp<std::int64_t>(parseInteger(words.front()).value_or(0), 0,
                                    INT64_MAX / mebibyte * (unit == 1 ? mebibyte : 1)) *
           unit;
}

/// Drivers give one amount under several keys, and the first that is there counts.
Bytes firstAmount(const Fields& fields, std::initializer_list<const char*> keys) {
    const auto* key = std::ranges::find_if(keys, [&](const char* each) { return fields.contains(each); });
    return key == keys.end() ? 0 : amountIn(fields.at(*key));
}

/// i915 counts nanoseconds, and xe cycles out of a total.
std::map<std::string, std::pair<double, double>> enginesIn(const Fields& fields, Duration now) {
    std::map<std::string, std::pair<double, double>> engines;
    for (const auto& [key, value] : fields) {
        const bool inCycles = key.starts_with("drm-cycles-");
        if (!inCycles && (!key.starts_with("drm-engine-") || key.starts_with("drm-engine-capacity-")))
            continue;
        const std::string engine = key.substr(std::string_view("drm-engine-").size());
        const double clock = inCycles
                                 ? static_cast<double>(firstAmount(fields, {("drm-total-cycles-" + engine).c_str()}))
                                 : toSeconds(now) * 1e9;
        const auto count = std::max<std::int64_t>(1, firstAmount(fields, {("drm-engine-capacity-" + engine).c_str()}));
        engines[engine] = {static_cast<double>(amountIn(value)) / static_cast<double>(count), clock};
    }
    return engines;
}

} // namespace

void DrmClients::search(SystemFiles& files, Duration now) {
    const auto began = std::chrono::steady_clock::now();
    std::vector<OpenFile> found;
    for (const std::string& name : files.list("/proc")) {
        const auto pid = parseInteger(name);
        const std::string folder = "/proc/" + name + "/fd";
        for (const std::string& descriptor : pid ? files.list(folder) : std::vector<std::string>()) {
            if (const std::string target = files.link(fmt::format("{}/{}", folder, descriptor));
                mentions(target, "/dev/dri/"))
                found.push_back({static_cast<int>(*pid), descriptor, target.substr(target.rfind('/') + 1)});
        }
    }
    m_open = std::move(found);
    m_nextSearch =
        now +
        std::min(longestRest, std::chrono::floor<Duration>((std::chrono::steady_clock::now() - began) * restPerSearch));
}

std::map<std::string, std::vector<DrmClient>>
DrmClients::read(SystemFiles& files, const std::map<std::string, std::string>& addresses, Duration now) {
    if (!addresses.empty() && now >= m_nextSearch)
        search(files, now);
    std::map<std::string, std::vector<DrmClient>> clients;
    std::map<std::string, Counter> counters;
    // Descriptors that were duplicated or inherited are all one client.
    std::set<std::string> counted;
    for (const auto& [pid, descriptor, name] : m_open) {
        const auto address = addresses.find(name);
        if (address == addresses.end())
            continue;
        Fields fields = fieldsIn(files.text(fmt::format("/proc/{}/fdinfo/{}", pid, descriptor)), ':');
        const std::string id = address->second + ' ' + fields["drm-client-id"];
        if (fields["drm-pdev"] != address->second || !counted.insert(id).second)
            continue;

        auto& ofCard = clients[address->second];
        DrmClient& client =
            !ofCard.empty() && ofCard.back().pid == pid ? ofCard.back() : ofCard.emplace_back(DrmClient{pid});
        client.cardBytes +=
            firstAmount(fields, {"drm-memory-vram", "drm-resident-vram", "drm-total-local0", "drm-total-vram0"});
        client.hostBytes +=
            firstAmount(fields, {"drm-memory-gtt", "drm-resident-gtt", "drm-total-system0", "drm-total-gtt"});
        for (const auto& [engine, counter] : enginesIn(fields, now)) {
            client.draws |= counter.first > 0 && isAmong(engine, {"gfx", "render", "rcs"});
            client.computes |= counter.first > 0 && isAmong(engine, {"compute", "ccs"});
            const auto before =
                m_counters.find(counters.emplace(fmt::format("{} {}", id, engine), counter).first->first);
            if (before != m_counters.end() && counter.second > before->second.second &&
                counter.first >= before->second.first)
                client.busy[engine] +=
                    (counter.first - before->second.first) / (counter.second - before->second.second);
        }
    }
    m_counters = std::move(counters);
    return clients;
}

void addDeviceFiles(std::map<std::string, std::string>& addresses, SystemFiles& files, const std::string& device,
                    const std::string& address) {
    for (const std::string& name : files.list(device + "/drm"))
        addresses[name] = address;
}

} // namespace pitwall
