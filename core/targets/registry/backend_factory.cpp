#include "core/targets/registry/backend_factory.h"

#include "core/devices/amd/amd_gpus.h"
#include "core/devices/intel/intel_gpus.h"
#include "core/devices/nvml/nvml_gpus.h"
#include "core/devices/simulated/simulated_gpus.h"
#include "core/devices/tpu/tpu_chips.h"
#include "core/targets/cloud_tpu/cloud_tpu_backend.h"
#include "core/targets/cluster/cluster_backend.h"
#include "core/targets/local/local_backend.h"
#include "core/targets/registry/kind_traits.h"
#include "core/targets/registry/target_types.h"

namespace pitwall {

std::vector<std::shared_ptr<DeviceProvider>> openDeviceProviders(EventLoop& loop, const StatePaths& paths) {
    if (paths.isSimulated())
        return {std::make_shared<SimulatedGpus>(paths.simulatedGpus, paths.simulatedTpus)};
    return {std::make_shared<NvmlGpus>(loop, paths), std::make_shared<AmdGpus>(loop, paths),
            std::make_shared<IntelGpus>(loop, paths), std::make_shared<TpuChips>(loop, paths.serviceEnvironment())};
}

std::unique_ptr<Backend> openLocalBackend(const BackendContext& context, DeviceMonitor& monitor, JobRunner& runner) {
    const Capabilities capabilities{
        .takes = {.fields = {"python_env", "gpus", "tpus", "gpu_memory", "gpu_uuids", "limits.cpu", "limits.memory",
                             "priority", "longest_wait", "grace", "stop_signal", "wait_background", "freeze",
                             "preemptible"},
                  .dask = true}};
    return std::make_unique<LocalBackend>(context, capabilities, monitor, runner);
}

std::unique_ptr<Backend> openBackend(const Target& target, const BackendContext& context, DeviceMonitor& monitor,
                                     JobRunner& runner) {
    if (target.isCluster())
        return std::make_unique<ClusterBackend>(context, target, targetType(target.kind));
    const Capabilities capabilities{.takes = traitsOf(target.kind).takes};
    return std::make_unique<CloudTpuBackend>(context, target, capabilities, monitor, runner);
}

} // namespace pitwall
