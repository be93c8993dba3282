#pragma once

#include "core/devices/sysfs/live_files.h"

namespace pitwall {

/// A TPU chip as sysfs describes it.
struct Chip {
    /// Its PCI address, without the function.
    std::string address;
    std::string generation;
    Bytes hbmBytes = 0;
    /// How many devices libtpu reports for it.
    std::size_t deviceCount = 1;
    /// Whoever has one of these open holds the chip.
    std::vector<std::string> files;
};

/// In the order of their device files, which is how libtpu numbers them. No chip is opened.
std::vector<Chip> findChips(LiveFiles& files);
/// As they are while nothing holds them.
std::vector<SampledDevice> idleChips(const std::vector<Chip>& chips);

/// The processes that hold each chip. Those of other users cannot be seen without root.
std::vector<std::vector<int>> holdersOf(const std::vector<Chip>& chips);

} // namespace pitwall
