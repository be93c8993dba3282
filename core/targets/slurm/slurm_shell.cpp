#include "core/targets/slurm/slurm_shell.h"

#include "core/base/shell_words.h"

namespace pitwall {
namespace {

// Commands print harmless errors about slurm.conf, and squeue has been seen to report a real one and exit with 0.
// sbatch alone would follow SBATCH_CLUSTERS, and the other commands would then not find its jobs.
constexpr std::string_view prelude =
    R"sh(command -v squeue >/dev/null ||
    eval "$(bash -lc 'echo; for name in PATH SLURM_CONF SLURM_CONF_SERVER LD_LIBRARY_PATH; do
        [ -z "${!name}" ] || printf "export %s=%q; " $name "${!name}"; done' 2>/dev/null | tail -n 1)"
command -v squeue >/dev/null || { echo "Slurm's commands are not on the PATH" >&2; exit 127; }
[ -z "${clusters:=$SBATCH_CLUSTERS}" ] || export SLURM_CLUSTERS="$clusters"
unset SBATCH_ARRAY_INX SBATCH_CLUSTERS SBATCH_ERROR SBATCH_NO_REQUEUE SBATCH_REQUEUE SBATCH_WAIT \
    $(env | grep -Eo '^S(QUEUE|INFO|CANCEL)_[A-Z_]+')
ask() {
    { said=$(SLURM_TIME_FORMAT=%s "$@" 2>&1 >&3); code=$?; } 3>&1
    case $code$said in [1-9]* | *slurm_load_* | *"Unable to contact"* | *"timed out"*) echo "$said" >&2; exit 1; esac
}
)sh";

/// sbatch passes its environment on to the job, so it must not have the engine's.
ClusterDriver::Context withPlainEnvironment(ClusterDriver::Context context) {
    if (!context.target.host) {
        std::erase_if(context.environment, [](const std::string& entry) {
            return !isAmong(variableName(entry), {"HOME", "USER", "LOGNAME", "LANG", "SHELL", "KRB5CCNAME"});
        });
        context.environment = overlaid(context.environment, context.target.variables);
    }
    return context;
}

} // namespace

SlurmShell::SlurmShell(const ClusterDriver::Context& context)
    : Shell(withPlainEnvironment(context)),
      m_prelude(fmt::format("unset SSH_AUTH_SOCK RAY_AUTH_TOKEN RAY_JOB_HEADERS\nclusters={}\n{}",
                            shellQuoted(context.target.defaults.clusters.value_or("")), prelude)) {}

ToolOutput SlurmShell::run(const std::string& script) {
    return Shell::run(m_prelude + script);
}

std::string SlurmShell::output(const std::string& script) {
    return Shell::output(m_prelude + script);
}

} // namespace pitwall
