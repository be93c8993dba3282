#pragma once

#include "core/devices/sysfs/system_files.h"

// What every vendor's card has in sysfs.

namespace pitwall {

inline constexpr const char* drmFolder = "/sys/class/drm";
inline constexpr const char* pciFolder = "/sys/bus/pci/devices";

struct DrmCard {
    /// "0000:0c:00.0".
    std::string address;
    /// "/sys/class/drm/card1". The number means nothing.
    std::string folder;
    /// "1002:73BF".
    std::string pciId;
};

/// Those with one of these drivers, in PCI order.
std::vector<DrmCard> findDrmCards(SystemFiles& files, std::initializer_list<std::string_view> drivers);
/// Whether the bus has an NVIDIA card, with a driver or without.
bool hasNvidiaCard(SystemFiles& files);
/// From pci.ids, where that is installed and new enough.
std::optional<std::string> pciName(std::string_view pciId);

// These take the card's PCI folder.

/// Older kernels wake a card to answer for any of its sensors.
bool isAsleep(SystemFiles& files, const std::string& device);
/// The folder of its sensors, or nothing.
std::optional<std::string> findHwmon(SystemFiles& files, const std::string& device);
/// For each label, the path of its sensor without the last part: "…/temp2".
std::map<std::string, std::string> labelledSensors(SystemFiles& files, const std::string& hwmon, std::string_view kind);
/// A container shows all of the host's cards in /sys, and a runtime counts only those whose device files it has.
bool isWithheld(SystemFiles& files, const std::string& device);

} // namespace pitwall
