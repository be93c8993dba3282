#pragma once

#include "core/targets/cluster/api_json.h"
#include "core/targets/cluster/slots.h"

// What the objects of the Kubernetes API say, in Pitwall's terms.

namespace pitwall {

/// "NAMESPACE/NAME".
std::string qualifiedName(const Json& object);

/// Null if it has none of that type.
const Json& conditionOf(const Json& object, std::string_view type);

Job readPod(const Target& target, const Json& pod, const std::string& idOnTarget);
bool hasEnded(const Json& pod);

/// How many of each accelerator it has, by the resource's name.
std::map<std::string, int> acceleratorsOf(const Json& pod);

/// By the resource's name.
std::map<std::string, std::vector<Device>> readNode(const Target& target, const Json& node);

} // namespace pitwall
