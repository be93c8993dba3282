#pragma once

#include "core/system/spawn.h"
#include "core/system/work_pool.h"

namespace pitwall {

/// Runs the commands that announce events, one after another.
class HookCommands {
public:
    /// It gets nothing after a success, or else a phrase such as "exited with status 1: no such host".
    using Watcher = std::function<void(const std::optional<std::string>& problem)>;

    HookCommands(EventLoop& loop, Watcher watcher) : m_watcher(std::move(watcher)), m_lane(loop) {}
    /// Starts the first few that still wait, and leaves them to finish.
    ~HookCommands();

    void add(SpawnOptions options, std::string input = {});
    bool isBusy() const { return m_lane.backlog() > 0; }

private:
    struct Command;

    Watcher m_watcher;
    std::deque<std::shared_ptr<Command>> m_unfinished;
    bool m_overflowed = false;
    WorkLane m_lane;
};

} // namespace pitwall
