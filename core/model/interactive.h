#pragma once

// Jobs that somebody works in: shells and notebooks.

#include "core/model/job_spec.h"

namespace pitwall {

inline constexpr std::string_view notebookTokenVariable = "JUPYTER_TOKEN";
/// Set where a notebook must listen beyond its node's loopback to be reached.
inline constexpr std::string_view notebookAddressVariable = "PITWALL_NOTEBOOK_IP";

/// `spec` with a terminal, and with the user's shell if it has no command.
JobSpec asShell(JobSpec spec);

/// `spec` as a notebook, with JupyterLab if it has no command. It gets `token` unless it has one.
JobSpec asNotebook(JobSpec spec, const std::string& token);

/// Whether it is a shell with no script to run.
bool isInteractiveShell(const std::vector<std::string>& command);
/// Words that become the user's shell, on any machine or in any image.
std::vector<std::string> usersShellCommand();

/// Runs Jupyter's `command` on a free port, with a token whatever its configuration says.
std::vector<std::string> notebookCommand(const std::vector<std::string>& command);

} // namespace pitwall
