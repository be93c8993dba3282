#pragma once

#include "core/targets/cluster/api_json.h"

namespace pitwall {

/// A container sees only what is mounted, so without a mapping or a mount it starts where its image does.
std::optional<std::string> directoryInContainer(const Target& target, const JobSpec& spec);
std::optional<Mount> v3ioMountOf(const JobSpec& spec);
inline constexpr std::array v3ioVariables{"V3IO_API", "V3IO_USERNAME", "V3IO_ACCESS_KEY", "V3IO_FRAMESD"};

/// Whether a shell stands before the command, which counts the attempts and lets no stopped one exit with 0. Without
/// that, a Job that has a failure policy would be completed by an evicted pod.
bool isSupervised(const RemoteBatch& submission);

/// The container "base" of run number `index`. It adds the volumes that this needs.
OrderedJson containerFor(const Target& target, const RemoteBatch& submission, std::size_t index, OrderedJson& volumes);

} // namespace pitwall
