#include "core/devices/sysfs/drm_cards.h"

#include "core/system/file.h"

#include <fmt/format.h>

namespace pitwall {

std::vector<DrmCard> findDrmCards(SystemFiles& files, std::initializer_list<std::string_view> drivers) {
    std::vector<DrmCard> cards;
    for (const std::string& name : files.list(drmFolder)) {
        // A connector is named like "card0-DP-1".
        if (!name.starts_with("card") || !parseInteger(name.substr(4)))
            continue;
        const std::string folder = fmt::format("{}/{}", drmFolder, name);
        auto uevent = fieldsIn(files.text(folder + "/device/uevent"), '=');
        if (isAmong(uevent["DRIVER"], drivers) && !uevent["PCI_SLOT_NAME"].empty())
            cards.push_back({printable(uevent["PCI_SLOT_NAME"]), folder, printable(uevent["PCI_ID"])});
    }
    std::ranges::sort(cards, {}, &DrmCard::address);
    return cards;
}

bool hasNvidiaCard(SystemFiles& files) {
    return std::ranges::any_of(files.list(pciFolder), [&](const std::string& address) {
        const std::string device = fmt::format("{}/{}", pciFolder, address);
        return files.text(device + "/vendor") == "0x10de" && files.text(device + "/class").starts_with("0x03");
    });
}

std::optional<std::string> pciName(std::string_view pciId) {
    const auto ids = split(lowercased(pciId), ':');
    for (const char* path : {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"}) {
        bool inVendor = false;
        for (const std::string& line : split(readFile(path).valueOr(""), '\n')) {
            if (!line.empty() && !line.starts_with('\t') && !line.starts_with('#'))
                inVendor = line.starts_with(ids.front() + "  ");
            if (!inVendor || !line.starts_with('\t' + ids.back() + "  "))
                continue;
            // "Navi 21 [Radeon RX 6800]" has the chip, and then the product.
            const std::string name = line.substr(ids.back().size() + 3);
            const auto open = name.find('[');
            return open != std::string::npos && name.ends_with(']') ? name.substr(open + 1, name.size() - open - 2)
                                                                    : name;
        }
    }
    return std::nullopt;
}

bool isWithheld(SystemFiles& files, const std::string& device) {
    const auto names = files.list(device + "/drm");
    return !names.empty() && files.has("/dev") &&
           std::ranges::none_of(names, [&](const std::string& name) { return files.has("/dev/dri/" + name); });
}

bool isAsleep(SystemFiles& files, const std::string& device) {
    return files.text(device + "/power/runtime_status").starts_with("suspend");
}

std::optional<std::string> findHwmon(SystemFiles& files, const std::string& device) {
    const auto names = files.list(device + "/hwmon");
    return names.empty() ? std::nullopt : std::optional(device + "/hwmon/" + names.front());
}

std::map<std::string, std::string> labelledSensors(SystemFiles& files, const std::string& hwmon,
                                                   std::string_view kind) {
    constexpr std::string_view suffix = "_label";
    std::map<std::string, std::string> sensors;
    for (const std::string& name : files.list(hwmon)) {
        const std::string path = fmt::format("{}/{}", hwmon, name);
        if (name.starts_with(kind) && name.ends_with(suffix))
            sensors.emplace(files.text(path), path.substr(0, path.size() - suffix.size()));
    }
    return sensors;
}

} // namespace pitwall
