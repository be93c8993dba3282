#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

class DriverReleaseCommand : public Command {
    std::vector<Option> options() override {
        return {{"--for", &m_length, "DURATION", "Take it back after this long (default: 10m)"}};
    }

    int run() override {
        const ConfigureRequest request{.releaseDriver = readDuration(m_length, "for").value_or(usualDriverRelease)};
        requireCurrentEngine(client());
        client().call(request).orThrow();
        const Machine machine = client().call(MachineRequest{}).orThrow();
        note(machine.driver.released ? machine.driver.problem.value_or("")
                                     : "Pitwall holds no driver open on this machine.");
        for (const Device& device : machine.devices) {
            if (device.vendor == Vendor::Nvidia && !device.host && !device.jobs.empty())
                note(fmt::format("Job {} still uses {}, which cannot be reset until it ends.",
                                 toString(device.jobs.front()), device.label()));
        }
        return exitSuccess;
    }

    FieldText m_length;
};

class DriverResumeCommand : public Command {
    std::vector<Option> options() override { return {}; }

    int run() override {
        client().call(ConfigureRequest{.releaseDriver = Duration()}).orThrow();
        for (const Device& device : client().call(MachineRequest{}).orThrow().devices) {
            if (device.quarantined && device.isGpu() && !device.host)
                note(fmt::format("{} is still quarantined. If it was reset: pitwall return {}", device.label(),
                                 device.number()));
        }
        return exitSuccess;
    }
};

const Listed<DriverReleaseCommand> driverReleaseCommand{184, "driver release",
                                                        "Let go of NVIDIA's driver, for a reset or a MIG change"};
const Listed<DriverResumeCommand> driverResumeCommand{186, "driver resume", "Take the driver back"};

} // namespace
} // namespace pitwall::cli
