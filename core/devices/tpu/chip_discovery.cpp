#include "core/devices/tpu/chip_discovery.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <algorithm>
#include <climits>
#include <fmt/format.h>
#include <map>
#include <unistd.h>

namespace pitwall {
namespace {

struct Model {
    std::string_view device;
    /// Empty for any.
    std::string_view subsystem;
    const char* generation;
    int hbmGibibytes;
    std::size_t deviceCount;
    bool usesVfio;
};

constexpr std::string_view googleVendor = "0x1ae0";
// On v2 and v3 each of a chip's two cores has memory of its own, and the size is the sum.
constexpr std::array models{
    Model{"0x0027", "0x004e", "v2", 16, 2, false}, Model{"0x0027", "0x004f", "v3", 32, 2, false},
    Model{"0x005e", "", "v4", 32, 1, false},       Model{"0x0063", "", "v5e", 16, 1, true},
    Model{"0x0062", "", "v5p", 95, 1, true},       Model{"0x006f", "", "v6e", 32, 1, true},
    Model{"0x0076", "", "7x", 192, 2, true}};

std::string wordIn(const std::string& path) {
    const auto text = readFile(path);
    return text ? std::string(trimmed(*text)) : "";
}

std::string linkTarget(const std::string& path) {
    std::array<char, PATH_MAX> target;
    return {target.data(),
            static_cast<std::size_t>(std::max<ssize_t>(0, readlink(path.c_str(), target.data(), target.size())))};
}

} // namespace

std::vector<Chip> findChips(const std::string& root) {
    std::vector<Chip> chips;
    for (const std::string& function : listDirectory(root + "/sys/bus/pci/devices")) {
        const std::string folder = root + "/sys/bus/pci/devices/" + function;
        if (wordIn(folder + "/vendor") != googleVendor)
            continue;
        // Google's network and disk adapters have the same vendor.
        const auto* model = std::ranges::find_if(models, [&](const Model& each) {
            return each.device == wordIn(folder + "/device") &&
                   (each.subsystem.empty() || each.subsystem == wordIn(folder + "/subsystem_device"));
        });
        if (model == models.end())
            continue;

        const std::string address = function.substr(0, function.rfind('.'));
        if (chips.empty() || chips.back().address != address)
            chips.push_back({address, model->generation, model->hbmGibibytes * gibibyte, model->deviceCount});
        const auto named = listDirectory(folder + "/accel");
        chips.back().files.push_back(root + (model->usesVfio
                                                 ? "/dev/vfio/" + split(linkTarget(folder + "/iommu_group"), '/').back()
                                             : named.empty() ? fmt::format("/dev/accel{}", chips.size() - 1)
                                                             : "/dev/" + named.front()));
    }
    return chips;
}

std::vector<std::vector<int>> holdersOf(const std::vector<Chip>& chips) {
    std::map<std::string, std::size_t> chipByFile;
    for (std::size_t index = 0; index < chips.size(); ++index) {
        for (const std::string& file : chips[index].files)
            chipByFile[file] = index;
    }
    std::vector<std::vector<int>> holders(chips.size());
    for (const std::string& name : listDirectory("/proc")) {
        const auto pid = parseInteger(name);
        if (!pid)
            continue;
        const std::string folder = "/proc/" + name + "/fd/";
        for (const std::string& descriptor : listDirectory(folder)) {
            const auto chip = chipByFile.find(linkTarget(folder + descriptor));
            if (chip != chipByFile.end() && std::ranges::count(holders[chip->second], *pid) == 0)
                holders[chip->second].push_back(static_cast<int>(*pid));
        }
    }
    return holders;
}

} // namespace pitwall
