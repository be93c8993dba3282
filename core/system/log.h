#pragma once

// The engine's own log: when it started and stopped, and what went wrong that nobody could be told.

#include "core/base/json.h"

namespace pitwall {

/// For the whole process. Until it is called, lines are dropped.
void logTo(std::string path);
/// From any thread. Past 256 KiB the file replaces PATH.old, so the two never hold more than twice that.
void logLine(std::string_view text);

/// Logs the exception that is being handled, and words it for the user.
Error unexpectedFailure(std::string_view activity);

/// Like `tryCall`, but no exception leaves it. `steps` may return a value, a Result or nothing.
template <class Steps>
auto guarded(std::string_view activity, Steps&& steps) {
    using Returned = decltype(steps());
    if constexpr (std::is_void_v<Returned>) {
        return guarded(activity, [&] { return steps(), Done{}; });
    } else {
        using Outcome = std::conditional_t<isA<Returned, Result>, Returned, Result<Returned>>;
        try {
            return Outcome(steps());
        } catch (const ErrorException& exception) {
            return Outcome(exception.error());
        } catch (const std::exception&) {
            return Outcome(unexpectedFailure(activity));
        }
    }
}

} // namespace pitwall
