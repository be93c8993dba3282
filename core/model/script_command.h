#pragma once

// How a Slurm batch script is started.

#include "core/model/script_request.h"
#include "core/model/sweep.h"

namespace pitwall {

/// The words of its #! line, or bash. It throws ErrorException if they name no program.
std::vector<std::string> interpreterOf(std::string_view script);

/// Under Slurm. `command` is the script's name and its arguments.
std::vector<std::string> scriptCommand(const std::string& script, const std::vector<std::string>& command);
/// The variables by which a task knows its place in the script's array.
Environment arrayVariables(const ScriptRequest& request, const Bindings& bindings);

/// Anywhere else: with Slurm's variables, and an `srun` that starts the tasks on this one machine.
std::vector<std::string> scriptCommandWithoutSlurm(const JobSpec& spec, const SweepPoint& run, std::int64_t position);

} // namespace pitwall
