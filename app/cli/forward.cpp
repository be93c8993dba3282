#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/text.h"
#include "core/protocol/steering_messages.h"

namespace pitwall::cli {
namespace {

class ForwardCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_id, "A running job"), requiredArgument("PORT", &m_port, "Its port"),
                jsonFlag(m_json)};
    }

    int run() override {
        const auto number = parseInteger(trimmed(m_port.value()));
        if (!number || *number != static_cast<int>(*number))
            throw ErrorException(badInput(fmt::format("'{}' is not the number of a port", abbreviated(*m_port, 40))));
        const int port = static_cast<int>(*number);
        const Forwarded here = client().call(ForwardRequest{fetchJob(client(), m_id.value()).id, port}).orThrow();
        print(m_json ? displayJson(here) : here.address());
        return exitSuccess;
    }

    FieldText m_id;
    FieldText m_port;
    bool m_json = false;
};

const Listed<ForwardCommand> forwardCommand{16, "forward",
                                            "Reach a job's port from here until it ends, and print the address"};

} // namespace
} // namespace pitwall::cli
