#include "core/devices/tpu/chip_discovery.h"

#include "core/base/text.h"
#include "core/devices/sysfs/drm_cards.h"
#include "core/system/file.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>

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

} // namespace

std::vector<Chip> findChips(LiveFiles& files) {
    std::vector<Chip> chips;
    for (const std::string& function : files.list(pciFolder)) {
        const std::string folder = fmt::format("{}/{}", pciFolder, function);
        if (files.text(folder + "/vendor") != googleVendor)
            continue;
        // Google's network and disk adapters have the same vendor.
        const auto* model = std::ranges::find_if(models, [&](const Model& each) {
            return each.device == files.text(folder + "/device") &&
                   (each.subsystem.empty() || each.subsystem == files.text(folder + "/subsystem_device"));
        });
        if (model == models.end())
            continue;

        const std::string address = function.substr(0, function.rfind('.'));
        if (chips.empty() || chips.back().address != address)
            chips.push_back({address, model->generation, model->hbmGibibytes * gibibyte, model->deviceCount});
        const auto named = files.list(folder + "/accel");
        const std::string file = model->usesVfio ? "/dev/vfio/" + split(files.link(folder + "/iommu_group"), '/').back()
                                 : named.empty() ? fmt::format("/dev/accel{}", chips.size() - 1)
                                                 : "/dev/" + named.front();
        chips.back().files.push_back(files.locate(file));
    }
    // By the number in the name of the device file, so that 10 follows 9.
    std::ranges::stable_sort(chips, {},
                             [](const Chip& chip) { return std::pair(chip.files.front().size(), chip.files.front()); });
    return chips;
}

std::vector<SampledDevice> idleChips(const std::vector<Chip>& chips) {
    std::vector<SampledDevice> cards;
    for (const Chip& chip : chips) {
        cards.push_back(
            {.device = {.id = "TPU-" + chip.address,
                        .index = static_cast<int>(cards.size()),
                        .kind = DeviceKind::Tpu,
                        .vendor = Vendor::Google,
                        .name = "TPU " + chip.generation,
                        .pciBusId = chip.address,
                        .readings = {.memoryTotalBytes = chip.hbmBytes, .processes = std::vector<DeviceProcess>()},
                        .sampledAt = wallClock(),
                        .activity = ChipActivity::Idle}});
    }
    return cards;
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
            const auto chip = chipByFile.find(readLink(folder + descriptor));
            if (chip != chipByFile.end() && std::ranges::count(holders[chip->second], *pid) == 0)
                holders[chip->second].push_back(static_cast<int>(*pid));
        }
    }
    return holders;
}

} // namespace pitwall
