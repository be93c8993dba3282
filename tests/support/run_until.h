#pragma once

#include "core/system/event_loop.h"
#include "tests/support/checks.h"

namespace pitwall::test {

/// Runs the loop on this thread. False if the condition has not come true within the tests' patience.
[[nodiscard]] inline bool runUntil(EventLoop& loop, const std::function<bool()>& condition) {
    const Duration deadline = steadyClock() + Duration(patienceMs);
    Timer look(loop);
    while (!condition() && steadyClock() < deadline) {
        look.start(Duration(1), [&] { loop.stop(); });
        loop.run();
    }
    return condition();
}

} // namespace pitwall::test
