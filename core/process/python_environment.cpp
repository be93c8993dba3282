#include "core/process/python_environment.h"

#include "core/base/shell_words.h"
#include "core/base/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::string_view condaHook = "/etc/profile.d/conda.sh";

std::optional<PythonEnvironment> inspect(const std::string& directory) {
    const bool conda = isDirectory(directory + "/conda-meta");
    if (!conda && !exists(directory + "/pyvenv.cfg"))
        return std::nullopt;
    const bool isBase = conda && isDirectory(directory + "/condabin") && !parentDirectory(directory).ends_with("/envs");
    return PythonEnvironment{isBase ? "base" : directory.substr(directory.rfind('/') + 1), directory, conda};
}

std::vector<std::string> candidateFolders(const Environment& environment, const std::string& directory) {
    std::vector<std::string> folders;
    const auto addChildren = [&](const std::string& parent) {
        for (const std::string& name : listDirectory(parent))
            folders.push_back(absolutePath(name, parent));
    };
    for (std::string folder = directory; folder.size() > 1; folder = parentDirectory(folder)) {
        for (const char* name : {".venv", "venv", "env", ".env"})
            folders.push_back(absolutePath(name, folder));
    }

    const std::string home = lookUp(environment, "HOME").value_or("");
    std::vector<std::string> bases{"/opt/conda"};
    for (const char* name :
         {".conda", "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba"})
        bases.push_back(absolutePath(name, home));
    if (const auto conda = lookUp(environment, "CONDA_EXE"))
        bases.push_back(parentDirectory(parentDirectory(*conda)));
    if (const auto root = lookUp(environment, "MAMBA_ROOT_PREFIX"))
        bases.push_back(*root);
    for (const std::string& base : bases) {
        folders.push_back(base);
        addChildren(base + "/envs");
    }
    if (const auto registered = readFile(home + "/.conda/environments.txt")) {
        for (const std::string& line : split(*registered, '\n'))
            folders.emplace_back(trimmed(line));
    }
    addChildren(lookUp(environment, "WORKON_HOME").value_or(home + "/.virtualenvs"));
    addChildren(home + "/.pyenv/versions");
    for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"})
        folders.push_back(lookUp(environment, name).value_or(""));
    return folders;
}

/// The conda installation that made an environment, by the usual layout or by the command in its history.
std::optional<std::string> condaHookFor(const std::string& directory) {
    std::vector<std::string> bases{parentDirectory(parentDirectory(directory)), directory};
    if (const auto history = readFile(directory + "/conda-meta/history")) {
        constexpr std::string_view marker = "# cmd: ";
        if (const auto start = history->find(marker); start != std::string::npos) {
            const auto program = split(history->substr(start + marker.size(), 4096), ' ').front();
            bases.push_back(parentDirectory(parentDirectory(program)));
        }
    }
    for (const std::string& base : bases) {
        if (std::string hook = base + std::string(condaHook); base.size() > 1 && exists(hook))
            return hook;
    }
    return std::nullopt;
}

} // namespace

std::vector<PythonEnvironment> findPythonEnvironments(const Environment& environment, const std::string& directory) {
    std::vector<PythonEnvironment> found;
    for (const std::string& folder : candidateFolders(environment, directory)) {
        if (!folder.starts_with('/') || std::ranges::count(found, folder, &PythonEnvironment::directory) > 0)
            continue;
        if (auto inspected = inspect(folder))
            found.push_back(std::move(*inspected));
    }
    return found;
}

Result<PythonEnvironment> resolvePythonEnvironment(const std::string& nameOrPath, const Environment& environment,
                                                   const std::string& directory) {
    if (auto inspected = inspect(absolutePath(nameOrPath, directory)))
        return std::move(*inspected);
    std::vector<std::string> names;
    for (PythonEnvironment& candidate : findPythonEnvironments(environment, directory)) {
        if (candidate.name == nameOrPath)
            return std::move(candidate);
        names.push_back(candidate.name);
    }
    return badInput(fmt::format("'{}' is not a conda environment or virtualenv; {}", abbreviated(nameOrPath, 200),
                                names.empty() ? "none was found, so give its folder" : "found: " + join(names, ", ")),
                    "python_env");
}

void activate(const std::string& pythonEnvironment, Environment& environment) {
    setVariable(environment, "PATH",
                pythonEnvironment + "/bin:" + lookUp(environment, "PATH").value_or("/usr/bin:/bin"));
    unsetVariable(environment, "PYTHONHOME");
    unsetVariable(environment, "VIRTUAL_ENV");
    if (!isDirectory(pythonEnvironment + "/conda-meta"))
        setVariable(environment, "VIRTUAL_ENV", pythonEnvironment);
}

std::vector<std::string> withActivationHooks(const std::string& pythonEnvironment, std::vector<std::string> command,
                                             const Environment& pinned) {
    if (!isDirectory(pythonEnvironment + "/conda-meta"))
        return command;

    // Activation is a shell function, which a non-interactive shell has only after it has sourced the hook.
    // The command waits in an array, since a sourced script can change the positional parameters.
    std::string script = "pitwall_command=(\"$@\"); set --\n";
    const std::string prefix = shellQuoted(pythonEnvironment);
    if (const auto hook = condaHookFor(pythonEnvironment)) {
        script += fmt::format(". {} && conda activate {} || exit\n", shellQuoted(*hook), prefix);
    } else {
        script += fmt::format("export CONDA_PREFIX={}\n", prefix);
        script += R"(for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ -f "$hook" ] && . "$hook"; done)"
                  "\n";
    }
    // Through the environment, as values may be secret and a command line is public.
    std::string keep;
    for (const std::string& entry : pinned) {
        if (const std::string_view name = variableName(entry); isIdentifier(name) && name != "PATH")
            keep += fmt::format(" \"{0}=${0}\"", name);
    }
    script = fmt::format(
        "pitwall_pinned=({})\n{}export \"${{pitwall_pinned[@]}}\"\nexec -- \"${{pitwall_command[@]}}\"", keep, script);
    command.insert(command.begin(), {"/bin/bash", "-c", script, "pitwall-activate"});
    return command;
}

} // namespace pitwall
