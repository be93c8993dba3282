#pragma once

#include "core/base/environment.h"
#include "core/base/result.h"

namespace pitwall {

struct PythonEnvironment {
    std::string name;
    std::string directory;
    bool conda = false;

    std::string python() const { return directory + "/bin/python"; }
};

/// The virtualenvs in and above `directory`, then the user's conda environments and named virtualenvs.
std::vector<PythonEnvironment> findPythonEnvironments(const Environment& environment, const std::string& directory);

/// Takes a folder, or the name of an environment that `findPythonEnvironments` finds.
Result<PythonEnvironment> resolvePythonEnvironment(const std::string& nameOrPath, const Environment& environment,
                                                   const std::string& directory);

/// Sets the variables that make the environment's programs the ones that are found.
void activate(const std::string& pythonEnvironment, Environment& environment);

/// Wraps a command so that conda's hooks run first, as packages use them to set library paths. They cannot
/// change the variables in `pinned`. A virtualenv has no hooks, and its command is returned as it is.
std::vector<std::string> withActivationHooks(const std::string& pythonEnvironment, std::vector<std::string> command,
                                             const Environment& pinned);

} // namespace pitwall
