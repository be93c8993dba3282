#pragma once

// A snapshot goes to Kubernetes as an archive in a ConfigMap. Each pod unpacks it on the volume that holds the job's
// directory, so that what it writes outlives it.

#include "core/targets/kubernetes/kubectl.h"

namespace pitwall {

/// On each Job that needs it, with the ConfigMap's name.
inline constexpr std::string_view codeLabel = "pitwall/code";
inline constexpr std::string_view codeMountPath = "/.pitwall-code";

std::string configMapOf(const CodeSnapshot& snapshot);
/// Lines for `sh` that begin in the job's usual directory and end in its frozen one.
std::string unpackingScript(const JobSpec& spec);

/// These two throw ErrorException.
void uploadCode(const ClusterDriver::Context& context, const CodeSnapshot& snapshot, const std::string& nameSpace);
/// So that the cluster deletes it with the last of them.
void giveCodeToItsJobs(const ClusterDriver::Context& context, const CodeSnapshot& snapshot,
                       const std::string& nameSpace);

} // namespace pitwall
