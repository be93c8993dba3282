#include "core/model/job.h"

#include <algorithm>

namespace pitwall {

std::optional<Duration> JobOutline::elapsed(TimePoint now) const {
    // A lost job's end was not seen, so its length is unknown.
    if (!startedAt || state == JobState::Lost)
        return std::nullopt;
    return std::max(Duration(0), finishedAt.value_or(now) - *startedAt);
}

std::string Destination::text() const {
    return fmt::format("On {}, {}.", target == localTarget ? "this machine" : target,
                       hadRoom ? "which had room first" : "whose queue it joined as no target had room");
}

} // namespace pitwall
