#include "core/targets/cloud_tpu/worker_commands.h"

#include "core/base/shell_words.h"
#include "core/base/text.h"
#include "core/system/spawn.h"
#include <fmt/format.h>

namespace pitwall {
namespace {

// The attempt's processes are known by a variable, which holds its folder. `end` takes tenths of a second of grace.
constexpr std::string_view prelude = R"sh(run=${TMPDIR:-/tmp}/pitwall-$1; shift
left() { grep -lzxFs "PITWALL_WORKER_RUN=$run" /proc/[0-9]*/environ | cut -d/ -f3; }
end() {
  pids=$(left); [ -z "$pids" ] || { kill -TERM $pids; kill -CONT $pids; } 2>/dev/null
  n=0
  while pids=$(left); [ -n "$pids" ]; do
    [ $n -lt "$1" ] || kill -KILL $pids 2>/dev/null
    [ $((n += 1)) -lt $(($1 + 300)) ] || return 1
    sleep 0.1
  done
}
)sh";

// gcloud runs this again whenever ssh fails, so only the first to make the folder starts the job, and the others
// attach to it. The job writes to a file, so that a dropped connection does not end it. ssh keeps status 255 for
// itself.
constexpr std::string_view runScript = R"sh(directory=$1; shift
lines=0
if mkdir -m 700 "$run" 2>/dev/null; then
  cd "$directory" || exit 1
  lines=+1; : >"$run/log"
  PITWALL_WORKER_RUN=$run setsid sh -c '"$@"; echo $? >"$0/status"' "$run" env -- "$@" >>"$run/log" 2>&1 </dev/null &
  echo $! >"$run/pid"
fi
[ -e "$run/status" ] && [ $lines = 0 ] || tail -n $lines -s 0.2 --pid="$(cat "$run/pid")" -f "$run/log" || exit 1
end 100; rm -f "$run/log"
status=$(cat "$run/status") || exit 1
exit $((status == 255 ? 254 : status))
)sh";

// Making the folder keeps out a start that is still on its way.
constexpr std::string_view killScript = R"sh(mkdir -m 700 "$run" 2>/dev/null
end "$1" && rm -f "$run/log"
)sh";

std::vector<std::string> onEveryWorker(const Target& target, const TpuName& node, std::string_view script,
                                       const std::vector<std::string>& arguments) {
    std::string command = "sh -c " + shellQuoted(std::string(prelude) + std::string(script)) + " pitwall";
    for (const std::string& argument : arguments)
        command += ' ' + shellQuoted(argument);
    std::vector<std::string> words{"gcloud",
                                   "compute",
                                   "tpus",
                                   "tpu-vm",
                                   "ssh",
                                   node.node,
                                   "--project=" + node.project,
                                   "--zone=" + node.zone,
                                   "--worker=all",
                                   "--quiet"};
    if (target.internalIp)
        words.emplace_back("--internal-ip");
    // Only the alpha release of this command has the flag.
    if (target.iapTunnel) {
        words.insert(words.begin() + 1, "alpha");
        words.emplace_back("--tunnel-through-iap");
    }
    words.push_back("--command=" + command);
    return words;
}

} // namespace

Environment nodeVariables(const TpuNode& node, bool onWorkers) {
    const TpuName name = TpuName::parse(node.name).value();
    const std::string endpoints = endpointsText(node.endpoints.value_or(std::vector<TpuEndpoint>()));
    Environment variables{"TPU_NAME=" + name.node, "PITWALL_TPU_ENDPOINTS=" + endpoints,
                          fmt::format(R"(TPU_CONFIG={{"tpu_node_name":"{}","project":"{}","zone":"{}"}})", name.node,
                                      name.project, name.zone)};
    // With this TensorFlow connects without asking the API. On a worker the TPU is local.
    if (!onWorkers)
        variables.push_back("KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS=" + endpoints);
    return variables;
}

std::vector<std::string> workerRunCommand(const Target& target, const TpuName& node, const std::string& token,
                                          const std::vector<std::string>& command, const Environment& variables,
                                          const std::optional<std::string>& directory) {
    // A login begins in the home folder, so "~/x" is "./x".
    const std::string place = directory.value_or(".");
    std::vector<std::string> arguments{token, place.starts_with('/')                    ? place
                                              : place == "~" || place.starts_with("~/") ? '.' + place.substr(1)
                                                                                        : "./" + place};
    arguments.insert(arguments.end(), variables.begin(), variables.end());
    arguments.insert(arguments.end(), command.begin(), command.end());
    return onEveryWorker(target, node, runScript, arguments);
}

Status killOnWorkers(const Target& target, const TpuName& node, const std::string& token, Duration grace,
                     const Environment& environment, const std::stop_token& stop) {
    // gcloud itself tries for about a minute to connect.
    constexpr Duration patience = std::chrono::minutes(3);
    const auto command = onEveryWorker(target, node, killScript, {token, std::to_string(grace / Duration(100))});
    const auto gcloud = findProgram(command.front(), environment, "/");
    const auto output = gcloud ? runToEnd({*gcloud, command, environment}, grace + patience, stop) : gcloud.error();
    if (!output)
        return output.error();
    if (!output->exitCode)
        return failure("gcloud did not finish");
    if (output->exitCode != 0)
        return failure(abbreviated(split(trimmed(output->text), '\n').back(), 200));
    return Done{};
}

} // namespace pitwall
