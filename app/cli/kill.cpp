#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/display/job_notes.h"

#include <set>

namespace pitwall::cli {
namespace {

class KillCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_ids, "Jobs or sweeps"), graceOption(m_grace, "the job's own, or 10s")};
    }

    int run() override {
        m_killed =
            selectionOf(client().call(ControlRequest::kill(m_ids, readDuration(m_grace, "grace"))).orThrow().jobs);
        if (m_killed.empty())
            note("nothing to kill: already finished");
        client().call(WaitRequest{m_killed}).orThrow();
        // A job that was started elsewhere may have left its cluster's list by now.
        for (const Job& job : client().call(ShowRequest{m_killed}).valueOr({}).jobs) {
            if (job.progress.startedAt)
                note(fmt::format("job {} {}. {}", toString(job.id), nameOf(job.state), noteOn(job)));
        }
        return exitSuccess;
    }

    /// Says what holds up a job that is slow to end.
    Status onSilence(const std::optional<std::string>& problem) override {
        for (const Job& job :
             problem ? std::vector<Job>() : Client(paths()).call(ShowRequest{m_killed}).valueOr({}).jobs) {
            if (job.progress.warning && isActive(job.state) && m_named.insert(job.id).second)
                note(fmt::format("job {} has not ended yet. {}", toString(job.id), *job.progress.warning));
        }
        return Command::onSilence(problem);
    }

    Selection m_ids;
    Selection m_killed;
    std::set<JobId> m_named;
    FieldText m_grace;
};

const Listed<KillCommand> killCommand{60, "kill", "End jobs, and return when their processes are gone"};

} // namespace
} // namespace pitwall::cli
