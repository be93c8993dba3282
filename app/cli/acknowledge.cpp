#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/health_messages.h"

namespace pitwall::cli {
namespace {

class AcknowledgeCommand : public Command {
    std::vector<Option> options() override {
        return {{"ID", &m_request.ids, "", "Events, like e12 (default: all that need attention)"}};
    }

    int run() override {
        note("acknowledged " + counted(std::ssize(client().call(m_request).orThrow().events), "event"));
        return exitSuccess;
    }

    AcknowledgeRequest m_request;
};

const Listed<AcknowledgeCommand> acknowledgeCommand{170, "acknowledge", "Mark events as seen"};

} // namespace
} // namespace pitwall::cli
