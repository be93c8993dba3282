#include "core/targets/local/launch_order.h"

#include "core/devices/tpu/libtpu_metrics.h"
#include "core/monitor/inventory.h"
#include "core/process/python_environment.h"
#include "core/system/file.h"
#include "core/system/identity.h"
#include "core/targets/cloud_tpu/worker_commands.h"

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

void describeChips(const std::vector<int>& chips, std::size_t chipsOnHost, Grant& grant) {
    if (chips.size() == chipsOnHost) {
        grant.removed = {"TPU_CHIPS_PER_HOST_BOUNDS", "TPU_HOST_BOUNDS"};
        return;
    }
    grant.variables.push_back(fmt::format("TPU_VISIBLE_CHIPS={}", fmt::join(chips, ",")));
    if (chips.size() == 1 || chips.size() == 2) {
        grant.variables.push_back(fmt::format("TPU_CHIPS_PER_HOST_BOUNDS=1,{},1", chips.size()));
        grant.variables.emplace_back("TPU_HOST_BOUNDS=1,1,1");
    }
    // Jobs side by side would otherwise all serve their metrics on one port.
    std::vector<int> ports = chips;
    for (int& port : ports)
        port += firstMetricsPort;
    if (!ports.empty())
        grant.variables.push_back(fmt::format("TPU_RUNTIME_METRICS_PORTS={}", fmt::join(ports, ",")));
}

} // namespace

Grant describeGrant(const JobSpec& spec, const DeviceIds& devices, const Inventory& inventory) {
    Grant grant;
    std::vector<int> chips;
    std::size_t chipsOnHost = 0;
    for (const PoolDevice& entry : inventory.devices) {
        const Device& device = entry.device;
        const bool granted = std::ranges::count(devices, device.id) > 0;
        chipsOnHost += device.isChip() ? 1 : 0;
        if (granted && device.isChip())
            chips.push_back(device.index);
        if (granted && device.node)
            grant.variables = nodeVariables(*device.node, spec.onWorkers);
    }
    if (spec.onWorkers)
        return grant;
    if (chipsOnHost > 0)
        describeChips(chips, chipsOnHost, grant);
    grant.variables.push_back("CUDA_VISIBLE_DEVICES=" + visibleDevices(devices, inventory, spec.exportUuids));
    grant.variables.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");
    return grant;
}

Environment runEnvironment(const JobSpec& spec, const SweepPoint& run, Environment inherited) {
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

LaunchOrder makeLaunchOrder(const JobRecord& job, Submitter submitter, const Grant& grant, const StatePaths& paths,
                            const std::optional<std::string>& cgroupRoot) {
    const JobSpec& spec = job.batch->spec;
    const JobProgress& progress = job.detail().progress;
    const AttemptHandle& handle = job.detail().run.value();
    const SweepPoint run(spec, job.position);

    // torchrun takes its port from the PET_ variable; most other launchers from MASTER_PORT.
    const std::string port = lookUp(run.variables(), "MASTER_PORT").value_or(std::to_string(handle.port));
    const Environment identity = overlaid(
        grant.variables, {"PITWALL_JOB_ID=" + toString(job.id), fmt::format("PITWALL_ATTEMPT={}", progress.attempt)});
    const Environment placement =
        overlaid(identity,
                 {"MASTER_PORT=" + port, "PET_MASTER_PORT=" + lookUp(run.variables(), "PET_MASTER_PORT").value_or(port),
                  fmt::format("{}={}", tokenVariable, handle.token)});
    submitter.environment = overlaid(runEnvironment(spec, run, std::move(submitter.environment)), placement);
    for (const std::string& name : grant.removed)
        unsetVariable(submitter.environment, name);

    LaunchOrder order{.arguments = run.arguments(),
                      .directory = spec.directory,
                      .inherited = std::move(submitter),
                      .logPath = paths.jobLog(job.id),
                      .logHeading = progress.attempt > 1 ? fmt::format("\n--- attempt {} ---\n", progress.attempt) : "",
                      .recordPath = paths.runRecord(job.id, progress.attempt),
                      .limits = spec.resources.limits,
                      .timeLimit = spec.timeLimit};
    if (spec.onWorkers) {
        order.arguments = workerRunCommand(
            TpuName::parse(progress.devices.front()).value(), handle.token, order.arguments,
            overlaid(overlaid({"PYTHONUNBUFFERED=1"}, run.variables()), identity), spec.workerDirectory);
    }
    if (spec.pythonEnvironment)
        order.arguments =
            withActivationHooks(*spec.pythonEnvironment, order.arguments, overlaid(run.variables(), placement));
    if (cgroupRoot && order.limits != HostAmounts{})
        order.cgroup = fmt::format("{}/job-{}-{}", *cgroupRoot, toString(job.id), handle.token.substr(0, 8));
    if (!paths.isSimulated() || spec.target)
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
