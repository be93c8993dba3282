#pragma once

#include "core/system/event_loop.h"

namespace pitwall {

/// Holds tasks back until a target has first been heard from, so that a new engine does not call everything there
/// unknown for the moment that it takes to ask.
class FirstAnswer {
public:
    FirstAnswer(EventLoop& loop, Duration patience) : m_loop(loop), m_patience(loop) {
        m_patience.start(patience, [this] { arrive(); });
    }
    ~FirstAnswer() { arrive(); }

    void then(Task task) { m_patience.isPending() ? m_waiting.push_back(std::move(task)) : task(); }

    void arrive() {
        m_patience.cancel();
        // Posted, since a task may remove the very target that has answered.
        for (Task& task : std::exchange(m_waiting, {}))
            m_loop.post(std::move(task));
    }

private:
    EventLoop& m_loop;
    Timer m_patience;
    std::vector<Task> m_waiting;
};

} // namespace pitwall
