#pragma once

#include "core/base/environment.h"

#include <cstdint>
#include <map>

namespace pitwall {

/// What a child gets from its parent, besides the environment.
struct ProcessTraits {
    unsigned umask = 022;
    /// By name, with -1 for no limit.
    std::map<std::string, std::int64_t> softLimits;
    /// The CPUs that it may run on. Empty means all.
    std::vector<int> cpus;
    std::optional<int> niceness;

    bool operator==(const ProcessTraits&) const = default;

    static void describe(auto& self, auto&& key) {
        key("umask", self.umask);
        key("soft_limits", self.softLimits);
        key("cpus", self.cpus);
        key("nice", self.niceness);
    }
};

/// What a job inherits from the process that submitted it. It may hold secrets: never show or export it.
struct Submitter {
    Environment environment;
    ProcessTraits traits;

    static void describe(auto& self, auto&& key) {
        key("environment", self.environment);
        ProcessTraits::describe(self.traits, key);
    }
};

} // namespace pitwall
