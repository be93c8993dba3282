#pragma once

#include "core/targets/kubernetes/objects.h"

namespace pitwall {

/// A Job and the pods that it has now: one for each node, and those of earlier attempts.
struct KubernetesRun {
    /// Null for a pod that no Pitwall has made, and for a Job that is gone or cannot be seen.
    Json job;
    std::vector<Json> pods;

    /// By attempt and then by rank.
    void sortPods();
    int nodeCount() const;
    /// Counted from one.
    int attemptOf(const Json& pod) const;
};

int rankOf(const Json& pod);

/// A Job's own status says "running" even when its pod cannot be placed, so state comes from the pods. The Job decides
/// only whether more will come. One that waits for its first pod is given no reason.
Job readRun(const Target& target, const KubernetesRun& run, const std::string& idOnTarget);

} // namespace pitwall
