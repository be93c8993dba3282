#include "core/devices/amd/kfd.h"

#include <charconv>
#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr const char* topology = "/sys/class/kfd/kfd/topology";
constexpr const char* kfdProcesses = "/sys/class/kfd/kfd/proc";
constexpr std::uint64_t xgmiLink = 11;

/// A file of lines like "unique_id 17470244185829440512". What is missing is zero.
class Properties {
public:
    Properties(SystemFiles& files, const std::string& folder)
        : m_fields(fieldsIn(files.text(folder + "/properties"), ' ')) {}

    std::uint64_t operator[](const std::string& key) const {
        std::uint64_t value = 0;
        if (const auto field = m_fields.find(key); field != m_fields.end())
            std::from_chars(field->second.data(), field->second.data() + field->second.size(), value);
        return value;
    }

    bool empty() const { return !m_fields.contains("simd_count"); }

private:
    std::map<std::string, std::string> m_fields;
};

KfdNode readNode(SystemFiles& files, const std::string& folder, const Properties& properties) {
    const std::uint64_t location = properties["location_id"];
    KfdNode node{.gpuId = files.text(folder + "/gpu_id"),
                 .address =
                     fmt::format("{:04x}:{:02x}:{:02x}.0", properties["domain"], location >> 8, location >> 3 & 31),
                 .partition = static_cast<int>(location & 7),
                 .renderNode = fmt::format("renderD{}", properties["drm_render_minor"]),
                 .pciId = fmt::format("1002:{:04X}", properties["device_id"]),
                 .gfxVersion = properties["gfx_target_version"],
                 .hive = properties["hive_id"]};
    if (properties["unique_id"] != 0)
        node.uuid = fmt::format("GPU-{:016x}", properties["unique_id"]);
    if (const auto size = static_cast<Bytes>(Properties(files, folder + "/mem_banks/0")["size_in_bytes"]); size > 0)
        node.memoryBytes = size;
    for (const std::string& name : files.list(folder + "/io_links")) {
        if (const Properties link(files, fmt::format("{}/io_links/{}", folder, name)); link["type"] == xgmiLink)
            node.xgmiPeers.insert(static_cast<std::int64_t>(link["node_to"]));
    }
    return node;
}

} // namespace

bool KfdNode::isApu() const {
    // From Kaveri to Phoenix. All of gfx115x are APUs too.
    constexpr auto apus =
        std::to_array<std::uint64_t>({70000, 80001, 90002, 90009, 90012, 100303, 100305, 100306, 100307, 110003});
    return std::ranges::count(apus, gfxVersion) > 0 || gfxVersion / 100 == 1105;
}

std::string kfdGeneration(SystemFiles& files) {
    return files.text(std::string(topology) + "/generation_id") + ' ' +
           join(files.list(std::string(topology) + "/nodes"), " ");
}

std::optional<std::vector<KfdNode>> readKfdNodes(SystemFiles& files, std::vector<std::string>& unread) {
    std::vector<KfdNode> nodes;
    for (const std::string& name : files.list(std::string(topology) + "/nodes")) {
        const std::string folder = fmt::format("{}/nodes/{}", topology, name);
        // A cgroup that denies a card makes this file unreadable too.
        const Properties properties(files, folder);
        if (files.hangs(folder + "/properties"))
            return std::nullopt;
        if (properties.empty())
            unread.push_back(folder + "/properties");
        const auto number = parseInteger(name);
        if (!number || properties["simd_count"] == 0)
            continue;
        nodes.emplace_back(readNode(files, folder, properties)).number = *number;
        if (!parseInteger(nodes.back().gpuId))
            unread.push_back(folder + "/gpu_id");
    }
    std::ranges::sort(nodes, {}, &KfdNode::number);
    return nodes;
}

std::optional<std::map<std::string, std::vector<DeviceProcess>>> readKfdProcesses(SystemFiles& files) {
    if (!files.has(kfdProcesses))
        return std::nullopt;
    constexpr std::string_view memoryPrefix = "vram_";
    std::map<std::string, std::vector<DeviceProcess>> byGpu;
    for (const std::string& name : files.list(kfdProcesses)) {
        const auto pid = parseInteger(name);
        const std::string folder = fmt::format("{}/{}", kfdProcesses, name);
        std::set<std::string> queued;
        for (const std::string& queue : files.list(folder + "/queues"))
            queued.insert(files.text(fmt::format("{}/queues/{}/gpuid", folder, queue)));
        std::map<std::string, std::optional<Bytes>> memory;
        for (const std::string& gpu : queued)
            memory[gpu];
        for (const std::string& file : files.list(folder)) {
            if (file.starts_with(memoryPrefix))
                memory[file.substr(memoryPrefix.size())] = files.integer(fmt::format("{}/{}", folder, file));
        }
        for (const auto& [gpu, bytes] : memory) {
            if (pid && (bytes > 0 || queued.contains(gpu)))
                byGpu[gpu].push_back({.pid = static_cast<int>(*pid), .memoryBytes = bytes});
        }
    }
    return byGpu;
}

} // namespace pitwall
