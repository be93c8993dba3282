#include "app/cli/command.h"
#include "core/protocol/health_messages.h"

namespace pitwall::cli {
namespace {

class ReturnCommand : public Command {
    std::vector<Option> options() override { return {requiredArgument("GPU", &m_request.devices, "Numbers or UUIDs")}; }

    int run() override {
        client().call(m_request).orThrow();
        return exitSuccess;
    }

    ReturnRequest m_request;
};

const Listed<ReturnCommand> returnCommand{180, "return", "Let a quarantined GPU take jobs again"};

} // namespace
} // namespace pitwall::cli
