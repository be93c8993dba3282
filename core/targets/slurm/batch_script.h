#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// It is submitted from a folder of the submission's own. There run N leaves:
/// - `N.log`, and `N.claim`, a link to its Slurm id;
/// - `N.attempts`, with "began TIME RESTARTS NODES" and "ended TIME STATUS HOW" for each attempt, where HOW is exited,
///   stopped, retried or continued; or "skipped" or "spent" where a parent has failed or no retry is left;
/// - at its end `N.status`: its exit status, its start, its end, and "stopped" if it was told to stop.
std::string batchScript(const Target& target, const RemoteBatch& submission);

/// Shell text that gives sbatch the script. Its directives are repeated as options, since the user's SBATCH_ variables
/// would otherwise win over them.
std::string sbatchCommand(const Target& target, const RemoteBatch& submission, std::string_view option);

/// A shell word for the submission's folder.
std::string folderWord(const std::string& token, const std::optional<std::string>& logDirectory);

/// The name, without SIG, of the signal that Slurm is to send the batch shell ahead of the time limit.
std::optional<std::string> warningSignalOf(const JobSpec& spec);

} // namespace pitwall
