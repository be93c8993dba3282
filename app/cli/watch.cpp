#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/cluster_messages.h"

namespace pitwall::cli {
namespace {

class WatchCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_id, "A running job of yours on Slurm, by Pitwall's id or by Slurm's")};
    }

    int run() override {
        client().call(SampleRequest{m_id.value_or("")}).orThrow();
        note("its GPUs are read until it ends; 'pitwall devices' shows them");
        return exitSuccess;
    }

    FieldText m_id;
};

const Listed<WatchCommand> watchCommand{42, "watch", "Read the GPUs of a Slurm job that was started elsewhere"};

} // namespace
} // namespace pitwall::cli
