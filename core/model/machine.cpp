#include "core/model/machine.h"

#include <fmt/ranges.h>

namespace pitwall {

std::string Settings::applicationXidsText() const {
    return applicationXids.empty() ? "none" : fmt::format("{}", fmt::join(applicationXids, ","));
}

} // namespace pitwall
