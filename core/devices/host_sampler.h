#pragma once

#include "core/model/machine.h"

namespace pitwall {

class HostSampler {
public:
    /// CPU use is the mean since the previous call, so the first call has none.
    HostReadings read();

private:
    std::int64_t m_busyTicks = 0;
    std::int64_t m_totalTicks = 0;
};

/// The user's login name, or else their number. It can block on a directory service.
std::string userName(unsigned uid);

} // namespace pitwall
