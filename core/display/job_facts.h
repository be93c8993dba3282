#pragma once

#include "core/model/device.h"

namespace pitwall {

/// What there is to tell about a job, as labels and values for people. What does not apply is left out.
std::vector<std::pair<std::string, std::string>> jobFacts(const Job& job, const std::vector<Device>& devices,
                                                          TimePoint now);

} // namespace pitwall
