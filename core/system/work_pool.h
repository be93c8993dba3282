#pragma once

// Whatever may block or take long runs here, and not on the event loop.

#include "core/system/log.h"

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>

namespace pitwall {

class EventLoop;
using Task = std::function<void()>;
template <class Value>
using Receiver = std::function<void(Result<Value>)>;

/// The threads behind an event loop's lanes. It starts one whenever all are busy, so work that hangs on a dead file
/// system holds up nothing but its own lane.
class WorkPool {
public:
    explicit WorkPool(EventLoop& loop);
    /// Waits a moment for work that is under way, and leaves behind what still hangs.
    ~WorkPool();

    /// `then` runs on the loop afterwards.
    void post(Task work, Task then);

private:
    struct State;
    std::shared_ptr<State> m_state;
};

/// An owner's share of the pool, used from the loop's thread. Work starts in order, `width` pieces at a time.
/// Destroying the lane drops what waits, asks what runs to stop, and does not wait for it. So work must own all that it
/// touches, by value or by shared_ptr, while `done` may safely use the lane's owner.
class WorkLane {
public:
    explicit WorkLane(EventLoop& loop, std::size_t width = 1) : m_loop(loop), m_width(width) {}
    WorkLane(const WorkLane&) = delete;
    ~WorkLane() { m_stop.request_stop(); }

    /// `work` gets a std::stop_token. `done` gets a Result, with the error if `work` threw; it may destroy the lane.
    template <class Work, class Then>
    void run(Work work, Then done) {
        auto attempt = [work = std::move(work), stop = stopToken()]() mutable {
            return guarded("working in the background", [&] { return work(stop); });
        };
        const auto result = std::make_shared<std::optional<decltype(attempt())>>();
        enqueue([attempt = std::move(attempt), result]() mutable { result->emplace(attempt()); },
                [done = std::move(done), result]() mutable { done(std::move(**result)); });
    }

    /// The pieces that run or wait.
    std::size_t backlog() const { return m_running.size() + m_waiting.size(); }
    std::stop_token stopToken() const { return m_stop.get_token(); }

private:
    void enqueue(Task work, Task done);
    void startWaiting();

    EventLoop& m_loop;
    std::size_t m_width;
    std::stop_source m_stop;
    std::deque<std::pair<Task, Task>> m_waiting;
    /// Each piece's `done` stays here, so that it is only ever destroyed on the loop's thread.
    std::map<std::uint64_t, Task> m_running;
    std::uint64_t m_lastStarted = 0;
};

} // namespace pitwall
