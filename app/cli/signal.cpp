#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/signal_names.h"

namespace pitwall::cli {
namespace {

class SignalCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_id, "A running job, or a sweep"),
                requiredArgument("SIG", &m_signal, "Such as USR1, HUP or INT")};
    }

    int run() override {
        const std::string name = signalName(parseSignal(m_signal.value_or("")).orThrow());
        const auto jobs = client().call(SignalRequest{{m_id.value_or("")}, name}).orThrow().jobs;
        if (jobs.empty())
            throw ErrorException(failure(fmt::format("{} is not running, so nothing was sent", m_id.value_or(""))));
        note(fmt::format("sent {} to {}", name, counted(std::ssize(jobs), "job")));
        return exitSuccess;
    }

    FieldText m_id;
    FieldText m_signal;
};

const Listed<SignalCommand> signalCommand{65, "signal", "Send a signal to a job's main program; the job goes on"};

} // namespace
} // namespace pitwall::cli
