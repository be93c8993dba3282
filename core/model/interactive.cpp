#include "core/model/interactive.h"

#include "core/base/shell_script.h"

#include <algorithm>

namespace pitwall {
namespace {

// A token among the arguments would show in `ps`, and the user's own configuration could overrule one that is only in
// the environment. So it is set by files that come first on Jupyter's path. The address is logged only at INFO.
constexpr std::string_view notebookScript = R"sh(command -v "$1" >/dev/null ||
    { echo "$1 was not found. Install JupyterLab, or choose an environment that has it." >&2; exit 127; }
config=$(mktemp -d) || exit
for application in server lab notebook; do
    echo 'import os; c.IdentityProvider.token = c.ServerApp.token = os.environ["JUPYTER_TOKEN"]
c.ServerApp.log_level = "INFO"' >"$config/jupyter_${application}_config.py"
done
trap 'rm -r "$config"' EXIT
trap : TERM
case "$* " in *[-.]ip[=\ ]*) ;; *) set -- "$@" --ip="${PITWALL_NOTEBOOK_IP:-127.0.0.1}"; esac
case "$* " in *[-.]port[=\ ]*) ;; *) set -- "$@" --port="${MASTER_PORT:-8888}"; esac
for flag in --no-browser --allow-root; do
    case "$* " in *" $flag "*) ;; *) set -- "$@" $flag; esac
done
JUPYTER_CONFIG_PATH=$config${JUPYTER_CONFIG_PATH:+:$JUPYTER_CONFIG_PATH} "$@")sh";

} // namespace

JobSpec asShell(JobSpec spec) {
    spec.terminal = true;
    if (spec.command.empty())
        spec.command = {std::string(usersShell)};
    if (!spec.name && spec.command.front() == usersShell)
        spec.name = "shell";
    return spec;
}

JobSpec asNotebook(JobSpec spec, const std::string& token) {
    spec.notebook = true;
    if (spec.command.empty())
        spec.command = {"jupyter", "lab"};
    if (!spec.name)
        spec.name = "notebook";
    if (lookUp(spec.environment, notebookTokenVariable) <= "")
        setVariable(spec.environment, notebookTokenVariable, token);
    return spec;
}

bool isInteractiveShell(const std::vector<std::string>& command) {
    const auto isOption = [](const std::string& word) { return word.starts_with('-'); };
    return (command.front() == usersShell || isShell(command.front())) &&
           std::all_of(command.begin() + 1, command.end(), isOption);
}

std::vector<std::string> usersShellCommand() {
    return {"/bin/sh", "-c", R"sh([ -x "$SHELL" ] || SHELL=$(command -v bash || echo /bin/sh); exec "$SHELL")sh"};
}

std::vector<std::string> notebookCommand(const std::vector<std::string>& command) {
    std::vector<std::string> words{"/bin/sh", "-c", std::string(notebookScript), "notebook"};
    std::ranges::copy(command, std::back_inserter(words));
    return words;
}

} // namespace pitwall
