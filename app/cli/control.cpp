#include "app/cli/command.h"
#include "app/cli/output.h"

namespace pitwall::cli {
namespace {

/// kill, hold and release.
class ControlCommand : public Command {
public:
    explicit ControlCommand(JobAction action) : m_request{.action = action} {}

private:
    std::vector<Option> options() override {
        std::vector all{requiredArgument("ID", &m_request.ids, "Jobs or sweeps")};
        if (m_request.action == JobAction::Kill)
            all.push_back(graceOption(m_grace));
        return all;
    }

    int run() override {
        m_request.grace = readDuration(m_grace, "grace").value_or(defaultGrace);
        const auto affected = client().call(m_request).orThrow().jobs;
        if (m_request.action != JobAction::Kill) {
            if (affected.empty())
                note("nothing changed, as only a job that has not started can be held or released");
            return affected.empty() ? exitFailure : exitSuccess;
        }

        if (affected.empty())
            note("nothing to kill: already finished");
        const Selection ids = selectionOf(affected);
        client().call(WaitRequest{ids}).orThrow();
        // A job that was started elsewhere may have left its cluster's list by now.
        for (const Job& job : client().call(ShowRequest{ids}).valueOr({}).jobs) {
            if (job.progress.startedAt)
                note(fmt::format("job {} {}. {}", toString(job.id), nameOf(job.state), job.note()));
        }
        return exitSuccess;
    }

    ControlRequest m_request;
    FieldText m_grace;
};

} // namespace

CommandPointer controlCommand(JobAction action) {
    return std::make_unique<ControlCommand>(action);
}

} // namespace pitwall::cli
