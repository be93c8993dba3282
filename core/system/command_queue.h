#pragma once

#include "core/system/event_loop.h"
#include "core/system/spawn.h"

#include <deque>

namespace pitwall {

/// Runs short commands one after another without blocking the event loop.
class CommandQueue {
public:
    static constexpr std::size_t maxWaiting = 1000;
    static constexpr Duration deadline = std::chrono::seconds(30);

    explicit CommandQueue(EventLoop& loop) : m_poll(loop) {}
    /// Starts the first few that still wait, and leaves them to finish.
    ~CommandQueue();

    void add(SpawnOptions options, std::string input = {});
    bool isBusy() const { return m_poll.isPending(); }

    /// Gets nothing after a success, or else a phrase such as "exited with status 1: no such host".
    std::function<void(const std::optional<std::string>& problem)> onFinished;

private:
    Status startFirst();
    void advance(Duration wait);

    Timer m_poll;
    std::deque<std::pair<SpawnOptions, std::string>> m_waiting;
    bool m_overflowed = false;
    int m_pid = 0;
    Fd m_output;
    Duration m_startedAt{};
};

} // namespace pitwall
