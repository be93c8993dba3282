#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/display/job_notes.h"

namespace pitwall::cli {
namespace {

class KillCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_ids, "Jobs or sweeps"), graceOption(m_grace)};
    }

    int run() override {
        const Duration grace = readDuration(m_grace, "grace").value_or(defaultGrace);
        const Selection killed =
            selectionOf(client().call(ControlRequest{JobAction::Kill, m_ids, grace}).orThrow().jobs);
        if (killed.empty())
            note("nothing to kill: already finished");
        client().call(WaitRequest{killed}).orThrow();
        // A job that was started elsewhere may have left its cluster's list by now.
        for (const Job& job : client().call(ShowRequest{killed}).valueOr({}).jobs) {
            if (job.progress.startedAt)
                note(fmt::format("job {} {}. {}", toString(job.id), nameOf(job.state), noteOn(job)));
        }
        return exitSuccess;
    }

    Selection m_ids;
    FieldText m_grace;
};

const Listed<KillCommand> killCommand{60, "kill", "End jobs, and return when their processes are gone"};

} // namespace
} // namespace pitwall::cli
