#include "app/cli/command.h"

namespace pitwall::cli {
namespace {

class WaitCommand : public Command {
    std::vector<Option> options() override {
        return {{"ID", &m_ids, "", "Jobs or sweeps (default: all that are unfinished)"}};
    }

    int run() override {
        return awaitJobs(client(),
                         m_ids.empty() ? selectionOf(client().call(UnfinishedRequest{}).orThrow().jobs) : m_ids);
    }

    Selection m_ids;
};

const Listed<WaitCommand> waitCommand{50, "wait", "Wait for jobs; status 1 unless all succeeded"};

} // namespace
} // namespace pitwall::cli
