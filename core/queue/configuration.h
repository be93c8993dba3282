#pragma once

// Changes to what the user has set up. These throw ErrorException.

#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/store/store.h"

namespace pitwall {

Settings reconfigured(Settings settings, const ConfigureRequest& request, const std::vector<Device>& devices);
/// `devices` must say which jobs hold them. `handedOver` are the unfinished jobs of a cluster of that name.
Settings retargeted(Settings settings, const TargetRequest& request, const std::vector<Device>& devices,
                    const std::vector<JobId>& handedOver);
void changeTemplate(Store& store, const TemplateRequest& request);

} // namespace pitwall
