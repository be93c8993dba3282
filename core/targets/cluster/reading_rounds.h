#pragma once

#include "core/targets/first_answer.h"

namespace pitwall {

/// Paces the asking of one source of readings: a round at each interval while it is wanted, and never two at once.
class ReadingRounds {
public:
    /// `begin` returns false if there is nothing to ask. Otherwise `end` must follow.
    ReadingRounds(EventLoop& loop, Duration interval, std::function<bool()> begin)
        : m_loop(loop), m_interval(interval), m_begin(std::move(begin)), m_timer(loop) {}

    /// Begins one unless the last was within the interval.
    void whenDue() {
        if (!m_isBusy && !m_timer.isPending())
            now();
    }

    /// Begins one now, or straight after the present one.
    void now() {
        m_again = m_isBusy;
        if (m_isBusy)
            return;
        m_timer.cancel();
        if ((m_isBusy = m_begin()))
            m_began = steadyClock();
        else
            m_awaited.reset();
    }

    void end(bool hasMore) {
        m_isBusy = false;
        m_again |= hasMore;
        m_timer.start(m_again ? Duration() : std::max(m_interval / 4, m_began + m_interval - steadyClock()),
                      [this] { now(); });
        if (!m_again)
            m_awaited.reset();
    }

    /// Runs `task` once the source has been caught up with, or has had a few seconds.
    void afterCatchingUp(Task task) {
        if (!m_isBusy && !m_again)
            return task();
        (m_awaited ? *m_awaited : m_awaited.emplace(m_loop, std::chrono::seconds(3))).then(std::move(task));
    }

private:
    EventLoop& m_loop;
    Duration m_interval;
    std::function<bool()> m_begin;
    Timer m_timer;
    Duration m_began{};
    bool m_isBusy = false;
    bool m_again = false;
    std::optional<FirstAnswer> m_awaited;
};

} // namespace pitwall
