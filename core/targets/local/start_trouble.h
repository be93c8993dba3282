#pragma once

#include "core/scheduler/resource_pool.h"

namespace pitwall {

class HealthMonitor;

/// What keeps this engine from starting jobs, through no fault of theirs. They wait, under one fault, and one of them
/// is tried now and then.
class StartTrouble {
public:
    explicit StartTrouble(HealthMonitor& health);

    void noteFailure(const std::string& problem);
    void noteStart();
    /// How many jobs may run from now on, given how many do. Call it about once a second, and after a failure.
    JobCap assess(std::size_t running, bool anyQueued);

private:
    HealthMonitor& m_health;
    std::int64_t m_openFiles;
    std::optional<std::string> m_problem;
    Duration m_pause{};
    Duration m_nextTry{};
};

} // namespace pitwall
