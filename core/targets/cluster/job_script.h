#pragma once

#include "core/model/sweep.h"
#include "core/targets/cluster/driver.h"

// What a run is on any cluster: its place, its variables and its shell text.

namespace pitwall {

/// By `--worker-cwd` or by the target's longest mapping that fits.
std::optional<std::string> mappedDirectory(const Target& target, const JobSpec& spec);
/// Where a snapshot is copied to.
std::string snapshotOnHost(const CodeSnapshot& snapshot);
/// Within its snapshot; or else the mapped one; or else the folder that it is copied to; or else the same path as here.
/// It may begin with "~/".
std::string directoryOn(const Target& target, const JobSpec& spec);
std::optional<std::string> eventsDirectoryOn(const Target& target, const JobSpec& spec, std::int64_t position);

/// The job's own, its parameters and its identity. Nothing of the submitter's environment is among them.
Environment variablesOf(const RemoteBatch& submission, const ClusterRun& run);
/// A run's arguments for whichever attempt it is, as the cluster may begin one by itself.
std::vector<std::string> argumentsForAnyAttempt(const JobSpec& spec, const SweepPoint& run);

/// The same, but for a shell what holds its place.
std::vector<std::string> argumentsOnCluster(const JobSpec& spec, const SweepPoint& run);

std::string exportLines(const Environment& variables);
std::string quotedWords(const std::vector<std::string>& words);
/// Lines that enter the directory and run the target's set-up, and that end the script if either fails.
std::string preamble(const Target& target, const std::optional<std::string>& directory);

/// With the values masked of variables whose names suggest a secret.
JobSpec withoutSecrets(JobSpec spec);

} // namespace pitwall
