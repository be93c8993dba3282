#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/steering_messages.h"

namespace pitwall::cli {
namespace {

class RequeueCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_request.ids, "Jobs or sweeps"),
                graceOption(m_grace, "the job's own, or 10s"),
                {"--hold", &m_request.holds, "", "Hold it in the queue until it is released"}};
    }

    int run() override {
        m_request.grace = readDuration(m_grace, "grace");
        if (!client().call(m_request).orThrow().jobs.empty())
            return exitSuccess;
        note("nothing changed, as only a running job can be requeued");
        return exitFailure;
    }

    RequeueRequest m_request;
    FieldText m_grace;
};

const Listed<RequeueCommand> requeueCommand{64, "requeue", "Stop running jobs, and put them back in the queue"};

} // namespace
} // namespace pitwall::cli
