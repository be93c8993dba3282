#pragma once

#include "core/targets/kubernetes/kubectl.h"
#include "core/targets/kubernetes/run_state.h"

namespace pitwall {

/// One log from those of a run's pods: attempt after attempt, and with several nodes each line behind its rank. The
/// cursor's anchor has a place for every pod. What cannot be had any more is marked.
LogChunk readRunLog(const Kubectl& kubectl, const KubernetesRun& run, const LogCursor& cursor);

} // namespace pitwall
