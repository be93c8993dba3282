#pragma once

#include "core/model/resources.h"
#include "core/process/process_table.h"

namespace pitwall {

/// Holds a process tree to its CPU and memory limits by looking at it often, where there is no cgroup to do so.
class LimitWatch {
public:
    static constexpr Duration interval{100};

    LimitWatch(HostAmounts limits, Duration now) : m_limits(limits), m_lastLook(now) {}

    bool exceedsMemory(const ProcessTable& tree, Duration now);
    /// Stops the tree while it is ahead of its share of CPU time, and continues it afterwards.
    void throttle(const ProcessTable& tree, Duration now);
    /// Until the next look. A job that is far from its memory limit, and not growing, is looked at less often.
    Duration pause() const { return m_limits.cpus || m_isNearLimit ? interval : 5 * interval; }

private:
    HostAmounts m_limits;
    Duration m_lastLook;
    Duration m_nextExactMeasure{};
    Duration m_cpuTime{};
    double m_creditSeconds = 0;
    bool m_paused = false;
    Bytes m_resident = 0;
    bool m_isNearLimit = true;
};

} // namespace pitwall
