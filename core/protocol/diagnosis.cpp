#include "core/protocol/diagnosis.h"

#include "core/system/identity.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

Finding gpuFinding(const Machine& machine) {
    const DriverStatus& driver = machine.driver;
    if (machine.simulated)
        return {"GPUs", Verdict::Note,
                machine.deviceSummary() + ". These are simulated; unset PITWALL_SIMULATE for real ones."};
    if (driver.state == DriverState::Absent)
        return {"GPUs", Verdict::Note,
                driver.problem.value_or("") + " CPU jobs work; to try GPU jobs, set PITWALL_SIMULATE=gpu:8."};
    if (driver.problem)
        return {"GPUs", Verdict::Problem, *driver.problem};
    return {"GPUs", Verdict::Ok,
            fmt::format("{}; driver {}, CUDA {}.", machine.deviceSummary(), driver.version.value_or("unknown"),
                        driver.cudaVersion.value_or("unknown"))};
}

Finding limitsFinding(const Machine& machine) {
    if (!machine.noCgroupReason)
        return {"Limits", Verdict::Ok, "Enforced by cgroup v2."};
    const bool curable = machine.noCgroupReason->starts_with("the engine");
    return {"Limits", Verdict::Note,
            fmt::format("Enforced by the supervisor, which checks each job several times a second, because {}.{}",
                        *machine.noCgroupReason,
                        curable ? " For the kernel to enforce them, run the engine with: systemd-run --user --scope -p "
                                  "Delegate=yes pitwall engine run"
                                : "")};
}

Finding windowFinding() {
    if (!exists(siblingProgram("pitwall-window")))
        return {"Window", Verdict::Note, "Not installed here. The command line does everything without it."};
    if (!ownVariable("DISPLAY") && !ownVariable("WAYLAND_DISPLAY"))
        return {"Window", Verdict::Note, "Installed, but there is no display. Use a desktop or 'ssh -X'."};
    return {"Window", Verdict::Ok, "Installed."};
}

} // namespace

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
         machine->host.text() +
             (machine->settings.hostDrained ? ". It is drained: 'pitwall resume' lets jobs start." : "")},
        gpuFinding(*machine)};
    for (const Device& device : machine->devices) {
        if (device.unavailableReason)
            findings.push_back({device.label(), device.health == Health::Healthy ? Verdict::Note : Verdict::Problem,
                                "It " + *device.unavailableReason + '.'});
    }
    findings.push_back(limitsFinding(*machine));
    findings.push_back({"Logout", machine->logoutWarning ? Verdict::Note : Verdict::Ok,
                        machine->logoutWarning.value_or("Nothing was found that would end jobs when you log out.")});
    findings.push_back(windowFinding());
    return findings;
}

} // namespace pitwall
