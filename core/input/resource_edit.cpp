#include "core/input/resource_edit.h"

#include "core/base/field_reader.h"

namespace pitwall {
namespace {

void readAmounts(HostAmounts& amounts, const ResourceMap& map, const std::string& field, bool patch) {
    if (!patch)
        amounts = {};
    readOptional(amounts.cpus, map.cpu, field + ".cpu", parseCpus);
    readOptional(amounts.memoryBytes, map.memory, field + ".memory", parseBytes);
}

void readGpus(Resources& resources, const FieldText& count, const FieldText& type, const std::string& field) {
    readCount(resources.gpus, count, field, 0, maxGpusPerJob);
    readText(resources.gpuType, type);
    // Kubernetes' name for any NVIDIA card.
    if (resources.gpuType == "nvidia.com/gpu")
        resources.gpuType.reset();
}

} // namespace

Result<Resources> applyEdit(Resources resources, const ResourceEdit& edit) {
    return tryCall([&] {
        if (edit.requests) {
            if (edit.requests->gpus || edit.requests->gpuType)
                refuseField("requests.gpus", "requests take cpu and memory only; put GPUs in limits or in gpus");
            readAmounts(resources.requests, *edit.requests, "requests", edit.patch);
        }
        if (edit.limits) {
            if (!edit.patch)
                readGpus(resources, "", "", "limits.gpus");
            readAmounts(resources.limits, *edit.limits, "limits", edit.patch);
            readGpus(resources, edit.limits->gpus, edit.limits->gpuType, "limits.gpus");
        }
        readGpus(resources, edit.gpus, edit.gpuType, "gpus");
        // What described the base's GPUs goes with them.
        if (resources.gpus == 0) {
            resources.gpuMemoryBytes.reset();
            readText(resources.gpuType, edit.gpuType.value_or(""));
        }
        readOptional(resources.gpuMemoryBytes, edit.gpuMemory, "gpu_memory", parseBytes);

        const bool countGiven = edit.gpus || (edit.limits && edit.limits->gpus);
        if (resources.gpus == 0 && !countGiven && (resources.gpuMemoryBytes || resources.gpuType))
            resources.gpus = 1;
        readCount(resources.tpus, edit.tpus, "tpus", 0, maxGpusPerJob);
        validate(resources).orThrow();
        return resources;
    });
}

} // namespace pitwall
