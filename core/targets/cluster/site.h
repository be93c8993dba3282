#pragma once

#include "core/model/resources.h"

#include <map>
#include <set>
#include <vector>

namespace pitwall {

/// The most runs that go to a cluster together. Slurm's usual limit on an array is one more.
inline constexpr int mostRunsAtOnce = 1000;

using Labels = std::map<std::string, std::string>;

struct NodeAmounts {
    double cpus = 0;
    double gpus = 0;
    double tpus = 0;
    double memory = 0;
};

struct NodeRoom {
    std::string name;
    std::string gpuType;
    NodeAmounts total;
    NodeAmounts free;
};

/// What a poll has shown of a cluster that bears on how jobs go to it.
struct Site {
    std::optional<std::string> noJobsReason;
    /// Unknown while the cluster has no nodes.
    std::optional<int> mostGpusOnNode;
    int mostRunsInSubmission = mostRunsAtOnce;
    /// The tasks of an array are numbered below this.
    std::int64_t arraySize = 0;
    /// Those that tell what accelerators a node has, for each sort of node.
    std::set<Labels> acceleratorLabels;
    /// Set for a cluster that is no place to wait in, so that jobs wait here until they fit.
    std::optional<std::vector<NodeRoom>> room;
    /// It adds nodes for what waits there.
    bool autoscales = false;
    /// It keeps a record of everyone's past jobs.
    bool hasAccounting = false;
};

} // namespace pitwall
