#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pitwall {

inline constexpr int highestPort = 65535;

/// An http or https address in a line of text.
struct WebAddress {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string scheme;
    std::string host;
    std::optional<int> port;
    /// From the first slash on.
    std::string rest;

    /// Its host can only mean the machine that printed it.
    bool isLoopback() const;
    std::string text() const;
};

std::vector<WebAddress> webAddressesIn(std::string_view line);

} // namespace pitwall
