#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/engine_messages.h"

namespace pitwall::cli {
namespace {

class EngineStatusCommand : public Command {
    std::vector<Option> options() override { return {jsonFlag(m_json)}; }

    int run() override {
        Client onlooker(paths(), [](const StatePaths&) { return failure("no engine is running"); });
        const auto answer = onlooker.call(StatusRequest{});
        if (!answer && onlooker.attach())
            throw ErrorException(answer.error());
        const EngineStatus status = answer.valueOr({.stateDirectory = paths().directory});
        if (m_json)
            print(displayJson(status));
        else if (status.running)
            print(fmt::format("Running{}, pid {}, state in {}", status.embedded == true ? " in a window" : "",
                              status.pid.value_or(0), status.stateDirectory));
        else
            print("Not running. Any other command starts it.");
        return exitSuccess;
    }

    bool m_json = false;
};

class EngineStopCommand : public Command {
    std::vector<Option> options() override {
        return {{"--wait", &m_wait, "", "First let the running and queued jobs finish"},
                {"--kill", &m_kill, "", "First kill every unfinished job"}};
    }

    int run() override {
        if (m_wait && m_kill)
            throw ErrorException(badInput("give --wait or --kill, not both"));
        // Jobs may be running with no engine, and waiting for them or killing them takes one.
        if (client().attach() || ((m_wait || m_kill) && exists(paths().database())))
            client()
                .call(StopRequest{m_kill   ? StopMode::KillJobs
                                  : m_wait ? StopMode::WaitForJobs
                                           : StopMode::LeaveJobs})
                .orThrow();
        return exitSuccess;
    }

    bool m_wait = false;
    bool m_kill = false;
};

class EngineRunCommand : public Command {
    std::vector<Option> options() override { return {}; }
    int run() override { become("pitwall-engine"); }
};

const Listed<EngineStatusCommand> engineStatusCommand{500, "engine status",
                                                      "Say whether an engine is running; starts nothing"};
const Listed<EngineStopCommand> engineStopCommand{510, "engine stop", "Stop the engine; running jobs carry on"};
const Listed<EngineRunCommand> engineRunCommand{520, "engine run", "Run the engine in the foreground"};

} // namespace
} // namespace pitwall::cli
