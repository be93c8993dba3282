#pragma once

#include "core/model/machine.h"
#include <deque>

namespace pitwall {

class HostSampler {
public:
    /// The disk that is watched is the one with `folder`.
    explicit HostSampler(std::string folder) : m_folder(std::move(folder)) {}

    /// CPU use is the mean since the previous call, so the first call has none.
    HostReadings read();
    /// Whether the kernel has ended any process for lack of memory since a few readings ago.
    bool kernelKilledLately() const;

private:
    std::string m_folder;
    std::deque<std::int64_t> m_killCounts;
    std::int64_t m_busyTicks = 0;
    std::int64_t m_totalTicks = 0;
};

/// The user's login name, or else their number. It can block on a directory service.
std::string userName(unsigned uid);

} // namespace pitwall
