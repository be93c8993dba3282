#pragma once

#include "core/targets/cluster/api_json.h"

namespace pitwall {

std::string submissionIdOf(const RemoteBatch& submission, std::size_t index);

/// The body of POST /api/jobs/ for one run. `package` is the URI of the working directory, if that is copied.
OrderedJson jobRequest(const Target& target, const RemoteBatch& submission, std::size_t index,
                       const std::string& package);

std::string describeRequests(const Target& target, const RemoteBatch& submission);
std::vector<std::string> reviewForRay(const Target& target, const JobSpec& spec);

/// From the answer of GET /api/jobs/.
Job readRayJob(const Target& target, const Json& json);

} // namespace pitwall
