#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/display/job_facts.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

class ShowCommand : public Command {
    std::vector<Option> options() override { return {requiredArgument("ID", &m_id, "A job"), jsonFlag(m_json)}; }

    int run() override {
        const Job job = fetchJob(client(), m_id.value_or(""));
        if (m_json) {
            print(displayJson(job));
            return exitSuccess;
        }
        const Machine machine = client().call(MachineRequest{}).orThrow();
        std::vector<Row> rows;
        for (const auto& [label, value] : jobFacts(job, machine.devices, machine.time))
            rows.push_back({label, value});
        printTable(rows);
        return exitSuccess;
    }

    FieldText m_id;
    bool m_json = false;
};

const Listed<ShowCommand> showCommand{30, "show", "Show one job"};

} // namespace
} // namespace pitwall::cli
