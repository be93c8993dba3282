#pragma once

// Which of a job's processes a signal is meant for. `tree` holds all of them, and `leader` is the one that was started,
// if it still runs.

#include "core/process/process_table.h"

#include <set>

namespace pitwall {

/// The programs behind any shells and launchers.
ProcessTable mainPrograms(const ProcessTable& tree, std::optional<int> leader);
/// Those of them that handle the signal; or else the shells that trap it; or else all of them.
void signalMainPrograms(const ProcessTable& tree, std::optional<int> leader, int signal);

/// Ends a job so that its trainer can save. The first signal goes to the main programs, and not to their workers or to
/// a `tee` that they write to. The rest get SIGTERM when those have gone, and all get SIGKILL at the deadline.
class GracefulStop {
public:
    GracefulStop(const ProcessTable& tree, std::optional<int> leader, int signal, Duration grace);

    /// It can only bring the deadline forward.
    void shorten(Duration grace);
    /// Call it often, with the processes that are left.
    void press(const ProcessTable& tree);

private:
    Duration m_killAt;
    ProcessTable m_awaited;
    std::optional<Duration> m_restAt;
    bool m_restWasAsked = false;
    std::set<int> m_askedToEnd;
};

} // namespace pitwall
