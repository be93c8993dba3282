#pragma once

#include "core/health/alert_book.h"
#include "core/model/tpu.h"

// What the API's account of a Cloud TPU node says about it. Every kind of event about a node begins with "tpu_".

namespace pitwall {

std::vector<Condition> conditionsOf(const TpuNode& node, TimePoint now);

/// Why a job that runs on it cannot go on, as a phrase that follows its name.
std::optional<std::string> whyUnrecoverable(const TpuNode& node);

} // namespace pitwall
