#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/display/device_facts.h"
#include "core/display/summaries.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

std::string useOf(const Device& device, TimePoint now) {
    std::vector<std::string> parts;
    if (!device.jobs.empty())
        parts.push_back(fmt::format("job {}", join(selectionOf(device.jobs), ", ")));
    if (device.unavailableReason)
        parts.push_back(*device.unavailableReason);
    if (parts.empty())
        parts.emplace_back("free");
    if (device.asleep)
        parts.emplace_back("asleep");
    if (device.activity > ChipActivity::Reporting)
        parts.emplace_back(activityText(*device.activity));
    if (device.health == Health::Degraded)
        parts.push_back(device.healthReason.value_or(""));
    if (device.source && device.sampledAt)
        parts.push_back(
            fmt::format("read {} ago from {}", formatDuration(now - *device.sampledAt), titleOf(*device.source)));
    return join(parts, "; ");
}

void printInFull(const Device& device, TimePoint now) {
    std::vector<Row> rows;
    for (const auto& [label, value] : deviceFacts(device, now))
        rows.push_back({label, value});
    for (const DeviceProcess& process : device.readings.knownProcesses())
        rows.push_back({"Process", process.summary() + (process.job ? ", job " + toString(*process.job) : "")});
    printTable(rows);
}

class DevicesCommand : public Command {
    std::vector<Option> options() override {
        return {{"GPU", &m_chosen, "", "A number or UUID, for every reading and process of that GPU"},
                jsonFlag(m_json)};
    }

    int run() override {
        Machine machine = client().call(MachineRequest{.withReadings = true}).orThrow();
        std::erase_if(machine.devices,
                      [this](const Device& device) { return m_chosen && !device.answersTo(*m_chosen); });
        if (m_chosen && machine.devices.empty())
            throw ErrorException(badInput(
                fmt::format("there is no device '{}'; 'pitwall devices' lists them", abbreviated(*m_chosen, 60))));
        if (machine.driver.problem && (machine.devices.empty() || machine.driver.state != DriverState::Absent))
            note(*machine.driver.problem +
                 (machine.devices.empty() ? " To try Pitwall without a GPU, set PITWALL_SIMULATE=gpu:8." : ""));
        for (const TargetStatus& status : machine.targets) {
            for (const std::string& problem : status.readingProblems)
                note(status.target.name + ": " + problem);
        }
        if (m_json) {
            print(displayJson(machine.devices));
            return exitSuccess;
        }
        if (m_chosen) {
            printInFull(machine.devices.front(), machine.time);
            return exitSuccess;
        }
        print(fmt::format("{}: {}{}", machine.hostName, summaryOf(machine.host),
                          machine.settings.hostDrained ? " · drained" : ""));
        std::vector<Row> rows{{"DEVICE", "NAME", "HEALTH", "LOAD", "MEMORY", "TEMP", "POWER", "USE"}};
        for (const Device& device : machine.devices) {
            const Readings& readings = device.readings;
            rows.push_back({device.number(), device.name, std::string(nameOf(device.health)),
                            readings.utilizationText(), readings.memoryText(), readings.temperatureText(),
                            readings.powerText(), useOf(device, machine.time)});
        }
        if (!machine.devices.empty())
            printTable(rows);
        return exitSuccess;
    }

    FieldText m_chosen;
    bool m_json = false;
};

const Listed<DevicesCommand> devicesCommand{110, "devices", "List the devices and who holds them, or show one in full"};

} // namespace
} // namespace pitwall::cli
