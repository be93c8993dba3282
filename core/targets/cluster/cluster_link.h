#pragma once

#include "core/system/event_loop.h"
#include "core/targets/cluster/driver.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace pitwall {

/// One cluster, on a thread of its own, so that a slow one holds up nothing else. Destroying it drops what is pending.
class ClusterLink {
public:
    ClusterLink(EventLoop& loop, const Target& target, const StatePaths& paths);
    ~ClusterLink();

    const ClusterDriver::Context& context() const { return m_context; }

    /// `work` gets the cluster, after all that was asked before, and may throw ErrorException. `done` gets a Result on
    /// the event loop.
    template <class Work, class Receiver>
    void call(Work work, Receiver done) {
        enqueue([this, work = std::move(work), done = std::move(done), alive = std::weak_ptr(m_alive)] {
            m_loop.post([alive, done, result = tryCall([&] { return work(*m_cluster); })]() mutable {
                if (!alive.expired())
                    done(std::move(result));
            });
        });
    }

    /// How many calls wait behind the present one.
    std::size_t backlog();

private:
    void enqueue(Task task);
    void serve();

    EventLoop& m_loop;
    std::stop_source m_stop;
    ClusterDriver::Context m_context;
    std::unique_ptr<ClusterDriver> m_cluster;
    std::shared_ptr<bool> m_alive = std::make_shared<bool>();
    std::mutex m_mutex;
    std::condition_variable_any m_wake;
    std::deque<Task> m_tasks;
    std::jthread m_thread;
};

} // namespace pitwall
