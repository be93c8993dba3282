#include "core/model/web_address.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {

bool WebAddress::isLoopback() const {
    return isAmong(host, {"localhost", "0.0.0.0", "[::]", "[::1]"}) || host.starts_with("127.");
}

std::string WebAddress::text() const {
    return fmt::format("{}://{}{}{}", scheme, host, port ? fmt::format(":{}", *port) : "", rest);
}

std::vector<WebAddress> webAddressesIn(std::string_view line) {
    const auto endsAddress = [](char each) {
        return static_cast<unsigned char>(each) <= ' ' || mentions("\"'<>`\\|", {&each, 1});
    };
    std::vector<WebAddress> found;
    for (std::size_t at = line.find("http"); at != std::string_view::npos; at = line.find("http", at + 1)) {
        std::string_view text = line.substr(at);
        if (!text.starts_with("http://") && !text.starts_with("https://"))
            continue;
        text = {text.begin(), std::ranges::find_if(text, endsAddress)};
        // The sentence's own punctuation.
        const std::size_t last = text.find_last_not_of(mentions(text, "(") ? ".,;:!?" : ".,;:!?)]");
        text = text.substr(0, last + 1);
        const std::size_t hostAt = text.find("://") + 3;
        const std::size_t restAt = std::min(text.find_first_of("/?#", hostAt), text.size());
        WebAddress address{at,
                           at + text.size(),
                           std::string(text.substr(0, hostAt - 3)),
                           std::string(text.substr(hostAt, restAt - hostAt)),
                           {},
                           std::string(text.substr(restAt))};
        const std::size_t colon = address.host.rfind(':');
        if (const auto port = parseInteger(address.host.substr(colon + 1));
            colon != std::string::npos && port > 0 && port <= highestPort) {
            address.port = static_cast<int>(port.value_or(0));
            address.host.resize(colon);
        }
        at = address.end - 1;
        if (!address.host.empty())
            found.push_back(std::move(address));
    }
    return found;
}

} // namespace pitwall
