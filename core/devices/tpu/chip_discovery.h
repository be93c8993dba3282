#pragma once

#include "core/base/quantity.h"
#include <vector>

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

/// In bus order, which is how they are numbered. `root` goes in front of /sys and /dev. No chip is opened.
std::vector<Chip> findChips(const std::string& root);

/// The processes that hold each chip. Those of other users cannot be seen without root.
std::vector<std::vector<int>> holdersOf(const std::vector<Chip>& chips);

} // namespace pitwall
