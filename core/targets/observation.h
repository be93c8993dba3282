#pragma once

#include "core/monitor/recorder.h"
#include "core/targets/backend.h"

namespace pitwall {

/// Turns the snapshots of targets that keep no history of their own into what the recorder writes down.
class TargetObserver {
public:
    void addTo(Observation& observation, const std::vector<const TargetSnapshot*>& snapshots, const Journal& journal);

private:
    /// By target, the poll whose readings were recorded last. A reading is recorded once, and not as if it had held
    /// for every second until the next.
    std::map<std::string, TimePoint> m_recordedPolls;
};

} // namespace pitwall
