#include "core/model/job.h"

#include <algorithm>

namespace pitwall {

std::optional<Duration> JobOutline::elapsed(TimePoint now) const {
    // A lost job's end was not seen, so its length is unknown.
    if (!startedAt || state == JobState::Lost)
        return std::nullopt;
    return std::max(Duration(0), finishedAt.value_or(now) - *startedAt);
}

} // namespace pitwall
