#include "core/targets/cluster/shell_session.h"

#include <string_view>

namespace pitwall {
namespace {

constexpr std::string_view folderLine = "meeting=/dev/shm/pitwall-shell-${SLURM_JOB_ID:-pod}\n";

constexpr std::string_view placeholderScript = R"sh((umask 077 && mkdir "$meeting") || exit
trap 'rm -r "$meeting"' EXIT
trap 'exit 143' TERM
export PWD
(unset TERM; sh -c 'export -p') >"$meeting/part" && mv "$meeting/part" "$meeting/variables"
waited=0
until [ -s "$meeting/pid" ]; do
    [ $((waited += 1)) -le 600 ] || { echo "No terminal was attached within ten minutes."; exit 1; }
    sleep 1
done
while [ ! -s "$meeting/status" ] && kill -0 "$(cat "$meeting/pid")" 2>/dev/null; do sleep 1; done
# For the last of its output to reach the terminal.
sleep 1
# Shells that were opened beside it ignore the TERM with which Slurm ends a job's steps.
[ -z "$SLURM_JOB_ID" ] || scancel --signal=HUP "$SLURM_JOB_ID" 2>/dev/null
exit "$(cat "$meeting/status" 2>/dev/null || echo 129)")sh";

// The folder's name can be guessed, so it must be the user's own before anything in it is read.
constexpr std::string_view sessionScript = R"sh(waited=0
until [ -O "$meeting" ] && [ ! -L "$meeting" ] && [ -e "$meeting/variables" ]; do
    [ $((waited += 1)) -le 300 ] || { echo "The job's set-up has not finished; see its log." >&2; exit 1; }
    sleep 1
done
command . "$meeting/variables" 2>/dev/null
cd "$PWD" || exit
echo $$ >"$meeting/pid"
trap : INT QUIT
"$@"
status=$?
echo $status >"$meeting/status"
exit $status)sh";

} // namespace

std::vector<std::string> placeholderCommand() {
    return {"/bin/sh", "-c", std::string(folderLine) + std::string(placeholderScript)};
}

std::vector<std::string> sessionCommand(const std::vector<std::string>& command) {
    std::vector<std::string> words{"/bin/sh", "-c", std::string(folderLine) + std::string(sessionScript), "session"};
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

} // namespace pitwall
