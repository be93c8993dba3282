#include "app/cli/command.h"
#include "core/base/field_reader.h"
#include "core/protocol/machine_messages.h"

#include <climits>

namespace pitwall::cli {
namespace {

class IgnoreCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("PID", &m_pids, "Processes that are using a GPU"),
                {"--undo", &m_undo, "", "Let them block their cards again"}};
    }

    int run() override {
        ConfigureRequest request;
        for (const std::string& pid : m_pids)
            readCount((m_undo ? request.heed : request.ignore).emplace_back(), pid, "", 1, INT_MAX);
        client().call(request).orThrow();
        return exitSuccess;
    }

    std::vector<std::string> m_pids;
    bool m_undo = false;
};

const Listed<IgnoreCommand> ignoreCommand{140, "ignore", "Hand out a GPU although someone else's process is on it"};

} // namespace
} // namespace pitwall::cli
