#include "core/targets/local/launch_order.h"

#include "core/process/python_environment.h"
#include "core/system/file.h"
#include "core/system/identity.h"

#include <fmt/format.h>

#include <netinet/in.h>
#include <sys/socket.h>

namespace pitwall {
namespace {

// Below the ports that Linux gives to outgoing connections, and below torch's default of 29500.
constexpr int firstPort = 20'000;
constexpr int portCount = 9'000;

bool canBind(int port) {
    const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
    return !probe || bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

} // namespace

Environment runEnvironment(const JobSpec& spec, const Run& run, Environment inherited) {
    Environment environment = overlaid(std::move(inherited), run.variables());
    if (spec.pythonEnvironment)
        activate(*spec.pythonEnvironment, environment);
    // Python holds back output that does not go to a terminal, and the log would trail by minutes.
    if (!lookUp(environment, "PYTHONUNBUFFERED"))
        setVariable(environment, "PYTHONUNBUFFERED", "1");
    unsetVariable(environment, serviceVariable);
    setVariable(environment, "PWD", spec.directory);
    return environment;
}

LaunchOrder makeLaunchOrder(const JobRecord& job, Submitter submitter, const std::string& visibleDevices,
                            const StatePaths& paths, const std::optional<std::string>& cgroupRoot) {
    const JobSpec& spec = job.batch->spec;
    const JobProgress& progress = job.detail().progress;
    const RunHandle& handle = job.detail().run.value();
    const Run run(spec, job.position);

    // torchrun takes its port from the PET_ variable; most other launchers from MASTER_PORT.
    const std::string port = lookUp(run.variables(), "MASTER_PORT").value_or(std::to_string(handle.port));
    const Environment placement{"CUDA_VISIBLE_DEVICES=" + visibleDevices,
                                "CUDA_DEVICE_ORDER=PCI_BUS_ID",
                                "MASTER_PORT=" + port,
                                "PET_MASTER_PORT=" + lookUp(run.variables(), "PET_MASTER_PORT").value_or(port),
                                "PITWALL_JOB_ID=" + toString(job.id),
                                fmt::format("PITWALL_ATTEMPT={}", progress.attempt),
                                fmt::format("{}={}", tokenVariable, handle.token)};
    submitter.environment = overlaid(runEnvironment(spec, run, std::move(submitter.environment)), placement);

    LaunchOrder order{.arguments = run.arguments(),
                      .directory = spec.directory,
                      .inherited = std::move(submitter),
                      .logPath = paths.jobLog(job.id),
                      .logHeading = progress.attempt > 1 ? fmt::format("\n--- attempt {} ---\n", progress.attempt) : "",
                      .recordPath = paths.runRecord(job.id, progress.attempt),
                      .limits = spec.resources.limits,
                      .timeLimit = spec.timeLimit};
    if (spec.pythonEnvironment)
        order.arguments =
            withActivationHooks(*spec.pythonEnvironment, order.arguments, overlaid(run.variables(), placement));
    if (cgroupRoot && order.limits != HostAmounts{})
        order.cgroup = fmt::format("{}/job-{}-{}", *cgroupRoot, toString(job.id), handle.token.substr(0, 8));
    if (paths.simulatedGpus == 0)
        order.devices = progress.devices;
    return order;
}

int chooseFreePort(const std::set<int>& taken) {
    // A random start keeps two users' engines apart, as a job binds its port only some time after it is chosen.
    int offset = static_cast<int>(stableHash(randomToken()) % portCount);
    for (int tries = 0; tries < portCount && (taken.contains(firstPort + offset) || !canBind(firstPort + offset));
         ++tries)
        offset = (offset + 1) % portCount;
    return firstPort + offset;
}

} // namespace pitwall
