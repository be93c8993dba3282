#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

class ResumeCommand : public Command {
    std::vector<Option> options() override {
        return {{"GPU", &m_request.resume, "", "Numbers or UUIDs (default: the machine as a whole)"}};
    }

    int run() override {
        if (m_request.resume.empty())
            m_request.hostDrained = false;
        const Settings settings = client().call(m_request).orThrow();
        if (settings.hostDrained || !settings.drainedDevices.empty())
            note("something is still drained; 'pitwall config' shows what");
        return exitSuccess;
    }

    ConfigureRequest m_request;
};

const Listed<ResumeCommand> resumeCommand{130, "resume", "Undo a drain"};

} // namespace
} // namespace pitwall::cli
