#include "core/targets/slurm/slurm_shell.h"

#include <algorithm>
#include <array>

namespace pitwall {
namespace {

constexpr std::string_view prelude =
    R"sh(command -v squeue >/dev/null || PATH=$(bash -lc 'echo; echo "$PATH"' 2>/dev/null | tail -n 1):$PATH
command -v squeue >/dev/null || { echo "Slurm's commands are not on the PATH" >&2; exit 127; }
unset SBATCH_ARRAY_INX SBATCH_ERROR SBATCH_WAIT $(env | grep -Eo '^S(QUEUE|INFO|CANCEL)_[A-Z_]+')
export SLURM_TIME_FORMAT=%s
runs=$HOME/.pitwall/runs
# squeue has been seen to report an error and exit with 0.
ask() { { said=$("$@" 2>&1 >&3); code=$?; } 3>&1; case $code$said in 0*error*|[1-9]*) echo "$said" >&2; exit 1; esac; }
)sh";

/// sbatch passes its environment on to the job, so it must not have the engine's.
ClusterDriver::Context withPlainEnvironment(ClusterDriver::Context context) {
    if (!context.target.host) {
        std::erase_if(context.environment, [](const std::string& entry) {
            return std::ranges::count(std::array{"HOME", "USER", "LOGNAME", "LANG", "SHELL"}, variableName(entry)) == 0;
        });
        context.environment = overlaid(context.environment, context.target.variables);
    }
    return context;
}

} // namespace

SlurmShell::SlurmShell(const ClusterDriver::Context& context) : Shell(withPlainEnvironment(context)) {}

ToolOutput SlurmShell::run(const std::string& script) {
    return Shell::run(std::string(prelude) + script);
}

std::string SlurmShell::output(const std::string& script) {
    return Shell::output(std::string(prelude) + script);
}

} // namespace pitwall
