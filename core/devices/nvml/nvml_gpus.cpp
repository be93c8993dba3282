#include "core/devices/nvml/nvml_gpus.h"

#include "core/devices/nvml/cuda_grant.h"

#include <fmt/format.h>

namespace pitwall {

Grant NvmlGpus::grant(const DeviceSample& sample, const GrantRequest& request) const {
    // Other vendors' runtimes obey CUDA's variable too, and their cards are not for this provider to hide.
    return sample.driver.state == DriverState::Absent ? Grant() : cudaGrant(sample, request);
}

std::optional<DriverStatus> NvmlGpus::whyNotRead() {
    if (m_isAbsent || m_releasedUntil <= wallClock())
        return std::nullopt;
    return DriverStatus{.state = DriverState::Unreadable,
                        .problem = fmt::format("Pitwall has let go of the NVIDIA driver, and GPU jobs wait. It takes "
                                               "it back at {}, or on 'pitwall driver resume'.",
                                               formatLocalTime(*m_releasedUntil)),
                        .released = true};
}

void NvmlGpus::confirmHolder(int pid, Receiver<Done> done) {
    const auto hasLoadedCuda = [pid](const std::stop_token&) -> Status {
        if (readFile(fmt::format("/proc/{}/maps", pid)).valueOr("").find("/libcuda.so") != std::string::npos)
            return Done{};
        return failure(fmt::format(
            "Process {} has not loaded CUDA, so it may not be the one that the driver means. It was left alone.", pid));
    };
    m_holderChecks.run(hasLoadedCuda, std::move(done));
}

} // namespace pitwall
