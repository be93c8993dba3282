#pragma once

#include "core/base/quantity.h"

#include <optional>

namespace pitwall {

struct HostAmounts {
    std::optional<double> cpus;
    std::optional<Bytes> memoryBytes;

    bool operator==(const HostAmounts&) const = default;
    static void describe(auto& self, auto&& key) {
        key("cpu", self.cpus);
        key("memory_bytes", self.memoryBytes);
    }
};

/// Requests steer placement. Limits are enforced on the job's whole process tree.
struct Resources {
    HostAmounts requests;
    HostAmounts limits;
    int gpus = 0;
    /// Words of the device's name, such as "A100".
    std::optional<std::string> gpuType;
    /// Memory needed on each card. A job that states it may share cards.
    std::optional<Bytes> gpuMemoryBytes;
    /// Chips of this host.
    int tpus = 0;

    /// With no request, a job without accelerators reserves one CPU and a job with them reserves none.
    double reservedCpus() const;

    bool operator==(const Resources&) const = default;
    static void describe(auto& self, auto&& key) {
        key("requests", self.requests);
        key("limits", self.limits);
        key("gpus", self.gpus);
        key("gpu_type", self.gpuType);
        key("gpu_memory_bytes", self.gpuMemoryBytes);
        key("tpus", self.tpus);
    }
};

inline constexpr int maxGpusPerJob = 1024;
inline constexpr double maxCpus = 1'000'000;

Status validate(const Resources& resources);

} // namespace pitwall
