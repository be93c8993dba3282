#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// On every object of a run, with the name of its Job.
inline constexpr std::string_view runLabel = "pitwall/run";
inline constexpr int daskPort = 8786;
inline constexpr int daskWebPort = 8787;

std::string jobNameOf(const RemoteBatch& submission, std::size_t index);
/// The Service in front of a Dask cluster's scheduler.
std::string daskServiceName(const DaskRole& role);

/// A Job, or a List of all that the submission needs, as JSON.
std::string manifestFor(const Target& target, const RemoteBatch& submission);
/// The same, and for a Dask scheduler one of its workers too.
std::string fullManifestFor(const Target& target, const RemoteBatch& submission);

/// With Dask's usual image, the v3io mount if the submitter has a key for it, and the variables that such a mount
/// needs.
JobSpec completeForKubernetes(JobSpec spec, const Environment& submitter);

std::vector<std::string> reviewForKubernetes(const Target& target, const JobSpec& spec);

} // namespace pitwall
