#pragma once

#include "core/health/alert_book.h"
#include "core/model/machine.h"
#include <deque>

namespace pitwall {

/// Memory pressure and a filling disk. It remembers a few minutes of the disk's free space, to see the trend.
class HostConditions {
public:
    std::vector<Condition> assess(const HostReadings& host, Duration now);

private:
    std::optional<Duration> timeUntilFull(Bytes free, Duration now);

    std::deque<std::pair<Duration, Bytes>> m_freeSpace;
};

} // namespace pitwall
