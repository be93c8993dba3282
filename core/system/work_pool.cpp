#include "core/system/work_pool.h"

#include "core/system/event_loop.h"

#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <condition_variable>
#include <thread>

namespace pitwall {

struct WorkPool::State {
    explicit State(EventLoop* owner) : loop(owner) {}

    /// It has no threads of its own, since it would wait for ever to join one that hangs.
    asio::thread_pool pool{0};
    std::mutex mutex;
    std::condition_variable threadLeft;
    /// Null once the loop has gone.
    EventLoop* loop;
    int threads = 0;
    int unfinished = 0;
};

WorkPool::WorkPool(EventLoop& loop) : m_state(std::make_shared<State>(&loop)) {}

WorkPool::~WorkPool() {
    constexpr Duration patience = std::chrono::seconds(2);
    m_state->pool.stop();
    std::unique_lock lock(m_state->mutex);
    m_state->loop = nullptr;
    m_state->threadLeft.wait_for(lock, patience, [this] { return m_state->threads == 0; });
}

void WorkPool::post(Task work, Task then) {
    const std::lock_guard lock(m_state->mutex);
    if (m_state->unfinished == m_state->threads) {
        std::thread([state = m_state] {
            state->pool.attach();
            const std::lock_guard leaving(state->mutex);
            --state->threads;
            state->threadLeft.notify_all();
        }).detach();
        ++m_state->threads;
    }
    ++m_state->unfinished;
    asio::post(m_state->pool, [&state = *m_state, work = std::move(work), then = std::move(then)]() mutable {
        std::exchange(work, nullptr)();
        const std::lock_guard finishing(state.mutex);
        --state.unfinished;
        if (state.loop)
            state.loop->post(std::move(then));
    });
}

void WorkLane::enqueue(Task work, Task done) {
    m_waiting.emplace_back(std::move(work), std::move(done));
    startWaiting();
}

void WorkLane::startWaiting() {
    for (; m_running.size() < m_width && !m_waiting.empty(); m_waiting.pop_front()) {
        m_running[++m_lastStarted] = std::move(m_waiting.front().second);
        m_loop.m_pool.post(std::move(m_waiting.front().first), [this, stop = stopToken(), number = m_lastStarted] {
            if (stop.stop_requested())
                return;
            const auto finished = m_running.extract(number);
            startWaiting();
            finished.mapped()();
        });
    }
}

} // namespace pitwall
