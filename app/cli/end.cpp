#include "app/cli/command.h"
#include "core/base/field_reader.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/machine_messages.h"

#include <climits>

namespace pitwall::cli {
namespace {

class EndCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("PID", &m_pid, "A process that 'pitwall devices GPU' lists"), graceOption(m_grace)};
    }

    int run() override {
        EndProcessRequest request{.grace = readDuration(m_grace, "grace").value_or(defaultGrace)};
        readCount(request.pid, m_pid, "", 1, INT_MAX);
        for (const Device& device : client().call(MachineRequest{}).orThrow().devices) {
            for (const DeviceProcess& process : device.readings.knownProcesses()) {
                if (process.pid == request.pid)
                    request.startTicks = process.startTicks;
            }
        }
        client().call(request).orThrow();
        return exitSuccess;
    }

    FieldText m_pid;
    FieldText m_grace;
};

const Listed<EndCommand> endCommand{150, "end", "End a stray process of your own on a GPU"};

} // namespace
} // namespace pitwall::cli
