#include "core/model/resources.h"

#include "core/base/field_reader.h"

#include <algorithm>

namespace pitwall {
namespace {

void validateAmounts(const HostAmounts& amounts, const std::string& field) {
    if (amounts.cpus && !(*amounts.cpus > 0 && *amounts.cpus <= maxCpus))
        refuseField(field + ".cpu", fmt::format("{:g} is not a number of CPUs up to {:.0f}", *amounts.cpus, maxCpus));
    if (amounts.memoryBytes && *amounts.memoryBytes <= 0)
        refuseField(field + ".memory", "the size must be above zero");
}

} // namespace

double Resources::reservedCpus() const {
    return requests.cpus.value_or(gpus > 0 || tpus > 0 ? 0 : std::min(1.0, limits.cpus.value_or(1)));
}

Status validate(const Resources& resources) {
    return tryCall([&] {
        const auto& [requests, limits, gpus, gpuType, gpuMemoryBytes, tpus] = resources;
        if (tpus < 0 || tpus > 8 || (tpus & (tpus - 1)) != 0)
            refuseField("tpus", fmt::format("a job can have 1, 2, 4 or 8 chips, not {}", tpus));
        if (tpus > 0 && gpus > 0)
            refuseField("tpus", "a job has GPUs or TPU chips, not both");
        requireRange(gpus, "gpus", 0, maxGpusPerJob);
        validateAmounts(requests, "requests");
        validateAmounts(limits, "limits");
        if (requests.cpus && limits.cpus && *requests.cpus > *limits.cpus) {
            refuseField("requests.cpu", fmt::format("the request of {} is above the limit of {}",
                                                    formatCpus(*requests.cpus), formatCpus(*limits.cpus)));
        }
        if (requests.memoryBytes && limits.memoryBytes && *requests.memoryBytes > *limits.memoryBytes) {
            refuseField("requests.memory",
                        fmt::format("the request of {} is above the limit of {}", bytesText(*requests.memoryBytes),
                                    bytesText(*limits.memoryBytes)));
        }
        if (gpuMemoryBytes && *gpuMemoryBytes <= 0)
            refuseField("gpu_memory", "the size must be above zero");
        if (gpus == 0 && (gpuMemoryBytes || gpuType))
            refuseField(gpuType ? "gpu_type" : "gpu_memory", "it describes a GPU, but the job asks for none");
        return Done{};
    });
}

} // namespace pitwall
