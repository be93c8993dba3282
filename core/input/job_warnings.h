#pragma once

// Things that are allowed but probably not meant.

#include "core/input/job_edit.h"

namespace pitwall {

std::vector<std::string> warningsFor(const JobSpec& spec);
/// Its placeholders get their values when it is used.
std::vector<std::string> warningsForTemplate(JobSpec spec);
/// Those that only the user's own spelling shows.
std::vector<std::string> warningsFor(const JobEdit& edit);
/// The file that a command on this machine begins by running, if that is plain from its words.
std::optional<std::string> scriptRunFirst(const JobSpec& spec);
/// A shell command to run in place of the spec's, if a warning about its launcher has one.
std::optional<std::string> correctedCommand(const JobSpec& spec);

} // namespace pitwall
