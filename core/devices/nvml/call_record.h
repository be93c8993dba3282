#pragma once

#include "core/devices/hardware_report.h"

#include <fmt/ranges.h>
#include <span>

// Writes down a call of the driver, from nothing but the types of its arguments.

namespace pitwall::nvml {

/// Zeros at the end are left out. Whoever calls the driver clears what it is to fill.
inline std::string pointeeText(const void* data, std::size_t size) {
    std::span bytes(static_cast<const unsigned char*>(data), size);
    while (!bytes.empty() && bytes.back() == 0)
        bytes = bytes.first(bytes.size() - 1);
    return fmt::format("={:02x}", fmt::join(bytes, ""));
}

template <class... Arguments>
DriverCall describeCall(const char* name, int result, Arguments... arguments) {
    constexpr std::size_t widestRecord = 32;
    DriverCall call{name, result};
    // A list of records follows its count.
    std::size_t count = 0;
    [[maybe_unused]] const auto add = [&]<class T>(T argument) {
        if constexpr (std::is_same_v<T, unsigned*>)
            count = result == 0 ? *argument : 0;
        if constexpr (std::is_integral_v<T>)
            call.arguments.push_back(std::to_string(argument));
        else if constexpr (std::is_same_v<T, void*>)
            call.arguments.push_back(pointeeText(argument, count * widestRecord));
        else if constexpr (std::is_same_v<T, char*>)
            call.arguments.push_back(pointeeText(argument, std::string_view(argument).size()));
        else if constexpr (requires { sizeof *argument; })
            call.arguments.push_back(pointeeText(static_cast<const void*>(argument), sizeof(std::remove_pointer_t<T>)));
        else
            call.arguments.push_back(std::to_string(reinterpret_cast<std::uintptr_t>(argument)));
    };
    (add(arguments), ...);
    return call;
}

} // namespace pitwall::nvml
