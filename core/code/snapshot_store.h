#pragma once

// Frozen copies of code, each in a folder of its own below one store. All of this blocks, and throws ErrorException.

#include "core/model/job_spec.h"

#include <set>
#include <stop_token>

namespace pitwall {

struct Frozen {
    CodeSnapshot snapshot;
    /// The spec's, without links.
    std::string directory;
    std::vector<std::string> warnings;
};

/// Copies the code around the spec's directory, unless the store has it already. What Git ignores is linked.
Frozen freeze(const JobSpec& spec, const Environment& environment, const std::string& store,
              const std::stop_token& stop);

/// What was copied, by its paths below the copy.
std::vector<std::string> filesOf(const CodeSnapshot& snapshot);

/// Deletes the code of every snapshot that is not `inUse`, unless it was wanted since then. Whatever jobs have written
/// or changed there stays.
void removeUnusedSnapshots(const std::string& store, const std::set<std::string>& inUse, TimePoint since);

} // namespace pitwall
