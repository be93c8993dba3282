#include "app/cli/command.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

class DrainCommand : public Command {
    std::vector<Option> options() override {
        return {{"GPU", &m_request.drain, "", "Numbers or UUIDs (default: the machine as a whole)"}};
    }

    int run() override {
        if (m_request.drain.empty())
            m_request.hostDrained = true;
        client().call(m_request).orThrow();
        return exitSuccess;
    }

    ConfigureRequest m_request;
};

const Listed<DrainCommand> drainCommand{120, "drain", "Start no more jobs on some GPUs, or on this machine"};

} // namespace
} // namespace pitwall::cli
