#pragma once

// Which nodes a pod may go to.

#include "core/targets/cluster/api_json.h"

namespace pitwall {

/// The extended resource that stands for a spec's accelerators.
std::string acceleratorResourceOf(const Resources& resources);

/// The job's own, and one for the taint that nodes with this accelerator often have.
std::vector<Toleration> tolerationsFor(const ClusterOptions& options, const std::string& resource);
/// "KEY=VALUE:EFFECT" of a taint that keeps such a pod off the node.
std::optional<std::string> barringTaint(const Json& node, const std::vector<Toleration>& tolerations);

/// Those of a node's labels that tell what its accelerators are.
Labels acceleratorLabelsOf(const Json& node);
/// Empty if they do not say.
std::string gpuModelIn(const Labels& labels);
/// Adds the node selectors for its GPU type or its TPU chips, in the labels that the site's nodes carry.
void addAcceleratorSelectors(JobSpec& spec, const Site& site);

} // namespace pitwall
