#pragma once

#include "core/system/event_loop.h"

#include <stop_token>
#include <thread>

namespace pitwall {

/// Blocking work on a thread of its own, whose result comes back on the event loop. Destroying it asks the work to
/// stop, waits for that, and drops the result.
class BackgroundTask {
public:
    explicit BackgroundTask(EventLoop& loop) : m_loop(loop) {}

    /// `work` gets a std::stop_token. `done` may start the next piece of work, or destroy this object.
    template <class Work, class Receiver>
    void start(Work work, Receiver done) {
        m_thread = std::jthread([&loop = m_loop, alive = std::weak_ptr(m_alive), work = std::move(work),
                                 done = std::move(done)](const std::stop_token& stop) mutable {
            loop.post([alive, done, result = work(stop)]() mutable {
                if (!alive.expired())
                    done(std::move(result));
            });
        });
    }

private:
    EventLoop& m_loop;
    std::shared_ptr<bool> m_alive = std::make_shared<bool>();
    std::jthread m_thread;
};

} // namespace pitwall
