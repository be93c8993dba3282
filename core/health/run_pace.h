#pragma once

#include "core/base/clock.h"

#include <deque>

namespace pitwall {

/// How fast one attempt gets through its steps, and whether that has dropped.
class RunPace {
public:
    struct Drop {
        /// Of its usual speed: 0.31 for "31 % slower".
        double share = 0;
        TimePoint since;
        /// How long the first slow stretch was, at any moment of which it may have begun.
        Duration vagueness{};
    };

    /// The step that it had reached at that time.
    void take(TimePoint time, std::int64_t step);
    /// Over the last minutes, with any pauses for validation and checkpoints.
    std::optional<double> stepsPerSecond() const;
    /// Only one that lasts, so a pause is none.
    const std::optional<Drop>& drop() const { return m_drop; }

private:
    struct Mark {
        TimePoint time;
        std::int64_t step = 0;
        /// Since the mark before.
        double speed = 0;
    };

    void judge();

    std::deque<Mark> m_marks;
    /// The speeds from before any drop.
    std::deque<double> m_usual;
    std::size_t m_slowMarks = 0;
    std::size_t m_soundMarks = 0;
    std::optional<Drop> m_drop;
};

} // namespace pitwall
