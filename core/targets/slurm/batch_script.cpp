#include "core/targets/slurm/batch_script.h"

#include "core/base/shell_words.h"
#include "core/logs/log_notes.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/cluster/shell.h"
#include "core/targets/slurm/job_sampler.h"
#include "core/targets/slurm/submit_options.h"
#include "core/targets/slurm/task_command.h"

#include <algorithm>

namespace pitwall {
namespace {

// A link is made atomically, on NFS too. If sbatch took the script twice, the second copy stops at it.
constexpr std::string_view claim =
    R"sh(run=$SLURM_SUBMIT_DIR/${SLURM_ARRAY_TASK_ID:-0} id=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
ln -s "$id" "$run.claim" 2>/dev/null
claimant=$(readlink "$run.claim") || { echo "Cannot write in $SLURM_SUBMIT_DIR" >&2; exit 1; }
[ "$claimant" = "$id" ] || exit 0
note() { echo "$*" >>"$run.attempts"; }
count() { cat "$run.attempts" 2>/dev/null | grep -c "$1"; }
earlier=$(count ^began)
)sh";

// Slurm counts a parent that it has forgotten as met. A file from another node can take a minute to show.
constexpr std::string_view parentCheck = R"sh(for parent in {}; do
    until [ -s "$parent" ] || ((SECONDS > 90)); do sleep 1; done
    grep -qsx '0 [0-9]* [0-9]* *' "$parent" || {{ note skipped; exit 1; }}
done
)sh";

constexpr std::string_view beginning = R"sh(began=$(date +%s) stopped= warned=
trap 'stopped=stopped interrupted=yes' TERM
rm -f "$run.status"
note began "$began" "${{SLURM_RESTART_COUNT:-0}}" "$SLURM_JOB_NODELIST"
((earlier == 0)) || printf '\n--- attempt %d ---\n' $(({} + earlier))
)sh";

// Slurm ends whatever is left of a job that it requeues. A task's own number may stand for its whole array.
constexpr std::string_view requeueing = R"sh(requeue() {
    note ended "$(date +%s)" "$status" "$1"
    for _ in 1 2 3; do
        scontrol requeue "$id${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" && { sleep 300 9>&- & wait $!; exit 1; }
        [ -z "$stopped" ] || exit 1
        sleep 10
    done
}
)sh";

// It goes to the first process that handles it, so that a shell in between neither dies of it nor keeps it.
constexpr std::string_view passingOn = R"sh(pass_on() {{
    local children=$(pgrep -P "$1") mask handles=
    for mask in $(sed -n 's/^Sig\(Cgt\|Blk\):\s*//p' "/proc/$1/status"); do
        ((0x$mask >> ($(kill -l {0}) - 1) & 1)) && handles=yes
    done
    if [ -n "$handles" ] || [ -z "$children" ]; then kill -{0} "$1"; else for child in $children; do pass_on "$child"; done; fi
}}
trap 'interrupted=yes; pass_on "$main"; {1}' {0}
)sh";

// The job writes to a pipe, as a write to /dev/stderr would empty a file. Whatever still has that a second after the
// command's end has been left running, and Slurm will end it.
constexpr std::string_view output = R"sh(exec 9> >(trap '' TERM; exec cat)
copier=$!
)sh";

// A trap runs only between commands, or during `wait`.
constexpr std::string_view awaiting = R"sh( &
main=$! interrupted=yes
while [ -n "$interrupted" ]; do interrupted=; wait "$main"; status=$?; done
)sh";

constexpr std::string_view draining = R"sh(ended=$(date +%s)
exec 9>&-
for _ in {{1..50}}; do kill -0 "$copier" 2>/dev/null && sleep 0.02 || break; done
[ -n "$stopped" ] || ! kill -0 "$copier" 2>/dev/null || printf '\n--- %s ---\n' {}
)sh";

// What has been warned has not finished, whatever its status.
constexpr std::string_view continuing = R"sh(trap '' ALRM
if [ -n "$warned" ] && [ -z "$stopped" ]; then
    ((earlier >= {})) || requeue continued
    echo "It neared its time limit, and could not be requeued."
    stopped=stopped status=1
fi
)sh";

constexpr std::string_view record = R"sh(note ended "$ended" "$status" "${stopped:-exited}"
echo "$status $began $ended $stopped" >"$run.status"
exit "$status"
)sh";

bool continuesAfterWarning(const JobSpec& spec) {
    return spec.cluster.signalBefore && spec.cluster.requeues == true;
}

/// How many retries earlier attempts have used up, as shell arithmetic.
std::string_view retriesUsed(const JobSpec& spec) {
    return spec.cluster.requeues == true ? "$(count retried)" : "earlier";
}

std::string linesBeforeRun(const Target& target, const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    std::string lines(claim);
    std::vector<std::string> parents;
    for (const Ticket& parent : submission.parents)
        parents.push_back(fmt::format("{}/{}.status", folderWord(parent.token, parent.logDirectory), parent.index));
    if (!parents.empty())
        lines += fmt::format(parentCheck, join(parents, " "));
    if (submission.retries > 0 && spec.cluster.requeues != true)
        lines += fmt::format("((earlier <= {})) || {{ note spent; exit 1; }}\n", submission.retries);
    lines += fmt::format(beginning, submission.runs.front().attempt);
    if (submission.retries > 0 || continuesAfterWarning(spec))
        lines += requeueing;

    // This trap then takes the place of the other.
    std::string onWarning = warningSignalOf(spec) == "TERM" ? "stopped=stopped" : ":";
    if (continuesAfterWarning(spec)) {
        // A program that goes on after saving must be requeued before Slurm ends it, which it checks twice a minute.
        const auto before = std::chrono::ceil<std::chrono::seconds>(spec.cluster.signalBefore.value()).count();
        onWarning =
            fmt::format("warned=yes; {{ sleep {} && kill -ALRM $$; }} 9>&- &", std::max(before - 60, before / 3));
        lines +=
            fmt::format("trap 'interrupted=yes status=-; ((earlier >= {})) || requeue continued' ALRM\n", mostRequeues);
    }
    if (const auto signal = warningSignalOf(spec))
        lines += fmt::format(passingOn, *signal, onWarning);
    return lines + samplerLines(target, spec, !canSampleInTasks(spec)) + std::string(output);
}

std::string linesAfterRun(const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    std::string lines = std::string(warningSignalOf(spec) ? awaiting : "\nstatus=$?\n") +
                        fmt::format(draining, shellQuoted(leftoversLead));
    if (continuesAfterWarning(spec))
        lines += fmt::format(continuing, mostRequeues);
    if (submission.retries > 0)
        lines += fmt::format("[ -n \"$stopped\" ] || ((status == 0 || {} >= {})) || requeue retried\n",
                             retriesUsed(spec), submission.retries);
    return lines + std::string(record);
}

std::string runLines(const Target& target, const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    const bool isOneOfSeveral = submission.runs.size() > 1;
    std::string lines = fmt::format("{}export SLURM_SUBMIT_DIR=$PWD\n{}{}", preamble(target, directoryOn(target, spec)),
                                    taskPreamble(spec), isOneOfSeveral ? "case $SLURM_ARRAY_TASK_ID in\n" : "");
    for (const ClusterRun& run : submission.runs) {
        const std::string own =
            exportLines(variablesOf(submission, run)) + taskCommand(spec, SweepPoint(spec, run.position));
        lines += isOneOfSeveral ? fmt::format("{})\n{} ;;\n", run.index, own) : own + '\n';
    }
    return lines + (isOneOfSeveral ? "esac\n" : "");
}

} // namespace

std::string batchScript(const Target& target, const RemoteBatch& submission) {
    // `module` and `conda` are set up by a login.
    std::string script = target.setup ? "#!/bin/bash -l\n" : "#!/bin/bash\n";
    for (const SbatchOption& option : submitOptions(submission))
        script += directiveLine(option);
    return fmt::format("{}\n{}(\n{}) >&9 2>&9 9>&-{}", script, linesBeforeRun(target, submission),
                       runLines(target, submission), linesAfterRun(submission));
}

std::string sbatchCommand(const Target& target, const RemoteBatch& submission, std::string_view option) {
    std::string command = fmt::format("printf %s {} | sbatch {}", shellQuoted(batchScript(target, submission)), option);
    for (const SbatchOption& each : submitOptions(submission))
        command += ' ' + shellQuoted(each.text());
    return command;
}

std::string folderWord(const std::string& token, const std::optional<std::string>& logDirectory) {
    return quotedPath(logDirectory.value_or("~/.pitwall/runs") + '/' + token);
}

std::optional<std::string> warningSignalOf(const JobSpec& spec) {
    std::string name = spec.stopping.signal.value_or("USR1");
    if (!spec.cluster.signalBefore) {
        // "[R][B]:SIGNAL[@SECONDS]", where only B is for the batch shell.
        const std::string asked = directivesIn(spec.script.value_or("")).valueOf("signal").value_or("");
        const auto parts = split(asked.substr(0, asked.find('@')), ':');
        name = parts.size() > 1 && mentions(parts.front(), "B") ? parts.back() : "";
    }
    const auto number = parseSignal(name);
    return number ? std::optional(signalName(*number).substr(std::string_view("SIG").size())) : std::nullopt;
}

} // namespace pitwall
