#include "app/cli/command.h"
#include "app/cli/output.h"

namespace pitwall::cli {
namespace {

/// hold, and release, which undoes it.
template <JobAction action>
class HoldCommand : public Command {
    std::vector<Option> options() override { return {requiredArgument("ID", &m_ids, "Jobs or sweeps")}; }

    int run() override {
        if (!client().call(ControlRequest{action, m_ids}).orThrow().jobs.empty())
            return exitSuccess;
        note("nothing changed, as only a job that has not started can be held or released");
        return exitFailure;
    }

    Selection m_ids;
};

const Listed<HoldCommand<JobAction::Hold>> holdCommand{80, "hold", "Keep queued jobs from starting"};
const Listed<HoldCommand<JobAction::Release>> releaseCommand{90, "release", "Let held jobs start"};

} // namespace
} // namespace pitwall::cli
