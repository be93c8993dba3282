#pragma once

#include "core/base/environment.h"

namespace pitwall {

/// How a port of a job is reached from this machine.
struct Route {
    /// Set if that takes no tunnel.
    std::optional<std::string> host;
    /// Or else a shell script that opens one, and closes it when its input ends.
    std::string tunnel;
    Environment environment;
};

} // namespace pitwall
