#pragma once

#include "core/base/environment.h"
#include "core/devices/provider.h"
#include "core/devices/tpu/chip_discovery.h"
#include "core/system/background_task.h"
#include <stop_token>

namespace pitwall {

/// The TPU chips of this host: who holds each, and what that program reports of it.
class TpuChips {
public:
    TpuChips(EventLoop& loop, const Environment& environment);

    /// Calls `receiver` at once if there are no chips, and otherwise later. One at a time.
    void sample(std::function<void(std::vector<SampledDevice>)> receiver);

private:
    std::vector<SampledDevice> read(const std::stop_token& stop) const;

    std::vector<Chip> m_chips;
    int m_usualPort;
    BackgroundTask m_reading;
};

} // namespace pitwall
