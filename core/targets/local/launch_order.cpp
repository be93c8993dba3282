#include "core/targets/local/launch_order.h"

#include "core/code/frozen_command.h"
#include "core/logs/log_notes.h"
#include "core/model/interactive.h"
#include "core/process/python_environment.h"
#include "core/process/terminal_holder.h"
#include "core/system/file.h"
#include "core/system/identity.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

Environment placementVariables(const Launch& launch, const Environment& inherited) {
    const SweepPoint run(launch.batch->spec, launch.position);
    const Environment own = run.variables();
    // torchrun takes its port from the PET_ variable; most other launchers from MASTER_PORT.
    const std::string port = lookUp(own, "MASTER_PORT").value_or(std::to_string(launch.handle.port));
    Environment placement =
        overlaid(overlaid(launch.grant.variables, identityVariables(launch.job, launch.attempt)),
                 {"MASTER_PORT=" + port, "PET_MASTER_PORT=" + lookUp(own, "PET_MASTER_PORT").value_or(port),
                  fmt::format("{}={}", tokenVariable, launch.handle.token)});
    // MKL, OpenBLAS, PyTorch and NumExpr all follow this one.
    constexpr std::string_view threadsVariable = "OMP_NUM_THREADS";
    if (const auto threads = run.threadsPerProcess();
        threads && !lookUp(own, threadsVariable) && !lookUp(inherited, threadsVariable))
        setVariable(placement, threadsVariable, std::to_string(*threads));
    return placement;
}

} // namespace

Environment runEnvironment(const JobSpec& spec, const SweepPoint& run, Environment inherited) {
    Environment environment = overlaid(std::move(inherited), run.variables());
    if (spec.pythonEnvironment)
        activate(*spec.pythonEnvironment, environment);
    // Python holds back output that does not go to a terminal, and the log would trail by minutes.
    if (!lookUp(environment, "PYTHONUNBUFFERED"))
        setVariable(environment, "PYTHONUNBUFFERED", "1");
    // Nor would rich draw Lightning's bar before the run is over.
    if (!lookUp(environment, "TTY_COMPATIBLE"))
        setVariable(environment, "TTY_COMPATIBLE", "1");
    unsetVariable(environment, serviceVariable);
    setVariable(environment, "PWD", spec.runDirectory());
    return environment;
}

GrantRequest grantRequest(const JobRecord& job, std::vector<std::string> devices) {
    const JobSpec& spec = job.batch->spec;
    return {std::move(devices), spec.exportUuids, spec.onWorkers, spec.environment};
}

Environment identityVariables(JobId job, int attempt) {
    return {"PITWALL_JOB_ID=" + toString(job), fmt::format("PITWALL_ATTEMPT={}", attempt)};
}

Environment withoutPlacement(Environment environment, const Launch& launch, const Environment& inherited) {
    const Environment before = overlaid(inherited, SweepPoint(launch.batch->spec, launch.position).variables());
    for (const std::string& entry : placementVariables(launch, inherited)) {
        const std::string_view name = variableName(entry);
        if (std::ranges::count(environment, entry) == 0)
            continue;
        if (const auto earlier = lookUp(before, name); earlier && !name.starts_with("PITWALL_"))
            setVariable(environment, name, *earlier);
        else
            unsetVariable(environment, name);
    }
    std::erase_if(environment, [](const std::string& entry) { return entry.starts_with(parameterVariable("")); });
    return environment;
}

LaunchOrder makeLaunchOrder(const Launch& launch, Submitter submitter, const StatePaths& paths) {
    const JobSpec& spec = launch.batch->spec;
    const SweepPoint run(spec, launch.position);
    const Environment own = run.variables();
    const Environment placement = placementVariables(launch, submitter.environment);
    submitter.environment = overlaid(runEnvironment(spec, run, std::move(submitter.environment)), placement);
    for (const std::string& name : launch.grant.removed)
        unsetVariable(submitter.environment, name);

    LaunchOrder order{.arguments = launch.command,
                      .directory = spec.runDirectory(),
                      .inherited = std::move(submitter),
                      .logPath = paths.jobLog(launch.job),
                      .logHeading = attemptHeading(launch.attempt),
                      .recordPath = paths.runRecord(launch.job, launch.attempt),
                      .limits = spec.resources.limits,
                      .timeLimit = spec.timeLimit};
    order.devices = launch.locks;
    order.stopping = spec.stopping;
    if (spec.snapshot)
        pointAtSnapshot(*spec.snapshot, order.arguments, order.inherited.environment);
    if (spec.pythonEnvironment)
        order.arguments = withActivationHooks(*spec.pythonEnvironment, order.arguments, overlaid(own, placement));
    if (spec.terminal) {
        order.arguments = heldOnTerminal(TerminalRole::Own, terminalAddress(launch.handle.token), order.arguments);
        // An interactive shell ignores TERM.
        if (isInteractiveShell(spec.command))
            order.stopping.signal = spec.stopping.signal.value_or("HUP");
    }
    if (launch.cgroupRoot && order.limits != HostAmounts{})
        order.cgroup =
            fmt::format("{}/job-{}-{}", *launch.cgroupRoot, toString(launch.job), launch.handle.token.substr(0, 8));
    return order;
}

} // namespace pitwall
