#include "core/model/visible_devices.h"

#include <algorithm>

namespace pitwall {
namespace {

using Entries = std::vector<std::string>;

/// Empty for a variable that is unset or blank.
Entries entriesOf(const Environment& environment, std::string_view name) {
    const std::string value = lookUp(environment, name).value_or("");
    Entries entries = trimmed(value).empty() ? Entries() : split(value, ',');
    for (std::string& entry : entries)
        entry = std::string(trimmed(entry));
    return entries;
}

/// ROCr filters first, and HIP picks by position from what is left. An entry that names nothing ends its list.
Entries rocmEntries(const Environment& environment) {
    Entries outer = entriesOf(environment, "ROCR_VISIBLE_DEVICES");
    Entries inner = entriesOf(environment, "HIP_VISIBLE_DEVICES");
    if (inner.empty())
        inner = entriesOf(environment, "GPU_DEVICE_ORDINAL");
    if (outer.empty())
        return inner;
    if (inner.empty())
        inner = entriesOf(environment, "CUDA_VISIBLE_DEVICES");
    if (inner.empty())
        return outer;
    Entries picked;
    for (const std::string& entry : inner) {
        const auto position = parseInteger(entry);
        if (position >= 0 && position < std::ssize(outer))
            picked.push_back(outer[static_cast<std::size_t>(*position)]);
        else if (!position && std::ranges::count(outer, entry) > 0)
            picked.push_back(entry);
        else
            break;
    }
    return picked.empty() ? Entries{"none"} : picked;
}

std::string prefixOf(Vendor vendor) {
    return std::string(nameOf(vendor)) + ':';
}

} // namespace

std::vector<std::string> allowedGpus(const Environment& environment) {
    Entries allowed = entriesOf(environment, "CUDA_VISIBLE_DEVICES");
    if (allowed.empty())
        allowed = entriesOf(environment, "NV_GPU");
    for (const std::string& entry : rocmEntries(environment))
        allowed.push_back(prefixOf(Vendor::Amd) + entry);
    // "0.1" is a tile of card 0.
    for (const std::string& entry : entriesOf(environment, "ZE_AFFINITY_MASK"))
        allowed.push_back(prefixOf(Vendor::Intel) + entry.substr(0, entry.find('.')));
    return allowed;
}

std::optional<Vendor> vendorMaskedBy(const Environment& environment) {
    const bool amd = !rocmEntries(environment).empty();
    if (!entriesOf(environment, "CUDA_VISIBLE_DEVICES").empty() ||
        amd != entriesOf(environment, "ZE_AFFINITY_MASK").empty())
        return std::nullopt;
    return amd ? Vendor::Amd : Vendor::Intel;
}

bool isAllowed(const Device& device, int ordinal, const std::vector<std::string>& allowed) {
    std::optional<bool> byOwn;
    std::optional<bool> byPlain;
    for (const std::string_view entry : allowed) {
        const auto colon = entry.find(':');
        const auto vendor = colon == std::string_view::npos ? std::nullopt : enumNamed<Vendor>(entry.substr(0, colon));
        const std::string_view name = vendor ? entry.substr(colon + 1) : entry;
        if (!vendor)
            byPlain = byPlain == true || device.answersTo(name);
        else if (vendor == device.vendor)
            byOwn = byOwn == true || parseInteger(name) == ordinal || name == device.id;
    }
    return byOwn.value_or(byPlain.value_or(true));
}

} // namespace pitwall
