#include "core/targets/ssh/host_spec.h"

#include "core/model/sweep.h"
#include "core/targets/cluster/job_script.h"

#include <algorithm>

namespace pitwall {

std::string markOf(std::string token) {
    std::ranges::replace(token, '-', '_');
    return token;
}

JobSpec specForHost(const Target& target, const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    JobSpec sent{.name = submission.runs.size() > 1 ? batchName(spec)
                                                    : SweepPoint(spec, submission.runs.front().position).name(),
                 .directory = directoryOn(target, spec),
                 .environment = {markOf(submission.token) + "=1"},
                 .exportUuids = spec.exportUuids,
                 .resources = spec.resources,
                 .timeLimit = spec.timeLimit,
                 .stopping = spec.stopping,
                 .priority = spec.priority,
                 .retries = submission.retries,
                 .maxParallel = submission.cap,
                 .haltAfter = 0,
                 .preemptible = spec.preemptible,
                 .beginsAt = spec.beginsAt,
                 .terminal = spec.terminal};
    std::ranges::transform(submission.parents, std::back_inserter(sent.after), &Ticket::id);
    sent.pythonEnvironment = spec.pythonEnvironment;
    if (spec.pythonEnvironment && spec.pythonEnvironment->starts_with('/'))
        sent.pythonEnvironment =
            mappedDirectory(target, {.directory = *spec.pythonEnvironment}).value_or(*spec.pythonEnvironment);

    for (const ClusterRun& run : submission.runs) {
        std::string script;
        for (const std::string& entry : variablesOf(submission, run)) {
            // A script shows in `ps`, so the user's own variables travel in the environment.
            if (variableName(entry) == "PITWALL_ATTEMPT") {
                script += fmt::format("export PITWALL_ATTEMPT=$((PITWALL_ATTEMPT + {}))\n", run.attempt - 1);
            } else if (std::ranges::count(spec.environment, entry) > 0) {
                setVariable(sent.environment, variableName(entry), entry.substr(entry.find('=') + 1));
            } else if (lookUp(spec.environment, variableName(entry))) {
                script += fmt::format("export \"$PITWALL_ENTRY_{}\"\n", sent.environment.size());
                sent.environment.push_back(fmt::format("PITWALL_ENTRY_{}={}", sent.environment.size(), entry));
            } else {
                script += exportLines({entry});
            }
        }
        sent.lines.push_back(script + preamble(target, {}) + "exec -- " +
                             quotedWords(argumentsForAnyAttempt(spec, SweepPoint(spec, run.position))));
    }
    if (sent.terminal) {
        sent.command = std::exchange(sent.lines, {});
        sent.shell = true;
    }
    return sent;
}

} // namespace pitwall
