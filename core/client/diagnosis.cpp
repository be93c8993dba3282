#include "core/client/diagnosis.h"

#include "core/display/summaries.h"
#include "core/process/cgroup.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/system/identity.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

std::string versionsOf(const DriverStatus& driver) {
    if (driver.vendor.value_or(Vendor::Nvidia) != Vendor::Nvidia)
        return driver.version ? "; driver " + *driver.version : "";
    return fmt::format("; driver {}, CUDA {}", driver.version.value_or("unknown"),
                       driver.cudaVersion.value_or("unknown"));
}

Finding gpuFinding(Machine machine, const DriverStatus& driver) {
    if (machine.simulated)
        return {"GPUs", Verdict::Note,
                deviceSummary(machine) + ". These are simulated; unset PITWALL_SIMULATE for real ones."};
    if (driver.state == DriverState::Absent)
        return {"GPUs", Verdict::Note,
                driver.problem.value_or("") + " CPU jobs work; to try GPU jobs, set PITWALL_SIMULATE=gpu:8."};
    if (driver.problem)
        return {"GPUs", driver.released ? Verdict::Note : Verdict::Problem, *driver.problem};
    std::erase_if(machine.devices, [&](const Device& device) { return device.vendor != driver.vendor; });
    return {"GPUs", driver.caveat ? Verdict::Note : Verdict::Ok,
            deviceSummary(machine) + versionsOf(driver) + '.' + (driver.caveat ? ' ' + *driver.caveat : "")};
}

/// One for each vendor that has cards. With no discrete card at all, why NVIDIA's driver has none is worth knowing too.
std::vector<Finding> gpuFindings(const Machine& machine) {
    const bool hasDiscrete = std::ranges::any_of(
        machine.devices, [](const Device& device) { return device.isGpu() && !device.host && !device.integrated; });
    std::vector<Finding> findings;
    for (const DriverStatus& driver : machine.drivers) {
        if (driver.state != DriverState::Absent ||
            (driver.vendor == Vendor::Nvidia && !hasDiscrete && machine.driver.state != DriverState::Absent))
            findings.push_back(driver.state == DriverState::Absent
                                   ? Finding{"GPUs", Verdict::Note, driver.problem.value_or("")}
                                   : gpuFinding(machine, driver));
    }
    return findings.empty() ? std::vector{gpuFinding(machine, machine.driver)} : findings;
}

Finding limitsFinding(const Machine& machine) {
    if (!machine.noCgroupReason)
        return {"Limits", Verdict::Ok, "Enforced by cgroup v2."};
    // Where the system has cgroup v2, all that is missing is a cgroup of the engine's own.
    const bool curable = static_cast<bool>(ownCgroup());
    return {"Limits", Verdict::Note,
            fmt::format("Enforced by the supervisor, which checks each job several times a second, because {}.{}",
                        *machine.noCgroupReason,
                        curable ? " For the kernel to enforce them, run the engine with: systemd-run --user --scope -p "
                                  "Delegate=yes pitwall engine run"
                                : "")};
}

Finding historyFinding(const Machine& machine) {
    if (machine.historyProblem)
        return {"History", Verdict::Problem, *machine.historyProblem};
    return {"History", Verdict::Ok,
            machine.settings.recordAlways
                ? "Recorded for as long as the engine is not stopped."
                : "Recorded while jobs run or the window is open. 'pitwall config --record always' fills the gaps."};
}

Finding notificationFinding(const Machine& machine) {
    if (machine.settings.notify == Notify::None)
        return {"Notifications", Verdict::Ok, "Turned off."};
    if (machine.noDesktopReason)
        return {"Notifications", Verdict::Note,
                *machine.noDesktopReason + " 'pitwall config --on-event' can send them elsewhere."};
    return {"Notifications", Verdict::Ok, "Sent to the desktop."};
}

Finding windowFinding() {
    if (!exists(siblingProgram("pitwall-window")))
        return {"Window", Verdict::Note, "Not installed here. The command line does everything without it."};
    if (!ownVariable("DISPLAY") && !ownVariable("WAYLAND_DISPLAY"))
        return {"Window", Verdict::Note, "Installed, but there is no display. Use a desktop or 'ssh -X'."};
    return {"Window", Verdict::Ok, "Installed."};
}

} // namespace

Result<std::string> findCudaBenchmark() {
    std::string program = ownVariable("PITWALL_CUDA_BENCH").value_or(siblingProgram("pitwall-cuda-bench"));
    if (exists(program))
        return program;
    return failure("The device benchmark was not built. Install the CUDA Toolkit, put nvcc on the PATH and build "
                   "again, or set PITWALL_CUDA_BENCH to a pitwall-cuda-bench that was built elsewhere.");
}

std::vector<Finding> diagnose(Client& client) {
    const auto engine = client.call(StatusRequest{});
    const auto machine = engine ? client.call(MachineRequest{}) : engine.error();
    if (!machine)
        return {{"Engine", Verdict::Problem, machine.error().message}, windowFinding()};

    std::vector<Finding> findings{
        {"Engine", Verdict::Ok,
         fmt::format("Version {}, pid {}.", engine->version.value_or("unknown"), engine->pid.value_or(0))},
        {"State", machine->storeProblem ? Verdict::Problem : Verdict::Ok,
         machine->storeProblem.value_or(engine->stateDirectory)},
        {"Host", machine->settings.hostDrained ? Verdict::Note : Verdict::Ok,
         summaryOf(machine->host) +
             (machine->settings.hostDrained ? ". It is drained: 'pitwall resume' lets jobs start." : "")}};
    std::ranges::move(gpuFindings(*machine), std::back_inserter(findings));
    if (const auto chips = std::ranges::count_if(machine->devices, &Device::isChip); chips > 0)
        findings.push_back({"TPUs", Verdict::Ok, counted(chips, "chip") + " on this host."});
    for (const TargetStatus& status : machine->targets)
        findings.push_back(
            {status.target.name, status.problem ? Verdict::Problem : Verdict::Ok,
             status.problem.value_or(fmt::format("{}, {}. {}", titleOf(status.target.kind),
                                                 summaryOf(status, machine->time), status.noJobsReason.value_or("")))});
    for (const Device& device : machine->devices) {
        if (device.host || (device.node && device.health == Health::Unknown))
            continue;
        if (const auto& reason = device.unavailableReason ? device.unavailableReason : device.healthReason)
            findings.push_back({device.label(), device.health > Health::Degraded ? Verdict::Problem : Verdict::Note,
                                "It " + *reason + '.' + (device.nextStep ? ' ' + *device.nextStep : "")});
    }
    if (machine->host.healthReason)
        findings.push_back({"Host", Verdict::Note, "It " + *machine->host.healthReason + '.'});
    if (const auto advice = client.paths().otherHostsAdvice())
        findings.push_back({"Host name", Verdict::Note, *advice});
    const auto cudaBenchmark = findCudaBenchmark();
    findings.push_back({"Benchmarks", cudaBenchmark ? Verdict::Ok : Verdict::Note,
                        cudaBenchmark ? "The device benchmark is installed." : cudaBenchmark.error().message});
    findings.push_back(historyFinding(*machine));
    findings.push_back(notificationFinding(*machine));
    findings.push_back(limitsFinding(*machine));
    findings.push_back({"Logout", machine->logoutWarning ? Verdict::Note : Verdict::Ok,
                        machine->logoutWarning.value_or("Nothing was found that would end jobs when you log out.")});
    findings.push_back(windowFinding());
    return findings;
}

} // namespace pitwall
