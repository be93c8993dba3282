#include "app/cli/command.h"
#include "app/cli/output.h"

namespace pitwall::cli {
namespace {

std::string useOf(const Device& device) {
    std::vector<std::string> parts;
    if (!device.jobs.empty())
        parts.push_back(fmt::format("job {}", join(selectionOf(device.jobs), ", ")));
    if (device.unavailableReason)
        parts.push_back(*device.unavailableReason);
    return parts.empty() ? "free" : join(parts, "; ");
}

class DevicesCommand : public Command {
    std::vector<Option> options() override { return {jsonFlag(m_json)}; }

    int run() override {
        const Machine machine = client().call(MachineRequest{}).orThrow();
        if (machine.driver.problem)
            note(*machine.driver.problem +
                 (machine.devices.empty() ? " To try Pitwall without a GPU, set PITWALL_SIMULATE=gpu:8." : ""));
        if (m_json) {
            print(displayJson(machine.devices));
            return exitSuccess;
        }
        print(fmt::format("{}: {}{}", machine.hostName, machine.host.text(),
                          machine.settings.hostDrained ? " · drained" : ""));
        std::vector<Row> rows{{"GPU", "NAME", "HEALTH", "LOAD", "MEMORY", "TEMP", "POWER", "USE"}};
        for (const Device& device : machine.devices) {
            const Readings& readings = device.readings;
            rows.push_back({device.number(), device.name, std::string(nameOf(device.health)),
                            readings.utilizationText(), readings.memoryText(), readings.temperatureText(),
                            readings.powerText(), useOf(device)});
        }
        if (!machine.devices.empty())
            printTable(rows);
        return exitSuccess;
    }

    bool m_json = false;
};

} // namespace

CommandPointer devicesCommand() {
    return std::make_unique<DevicesCommand>();
}

} // namespace pitwall::cli
