#pragma once

// The little of Asio that Pitwall needs, kept behind one source file because Asio is slow to compile.
// Every callback runs on the loop's thread, and none runs after its owner is destroyed.

#include "core/base/clock.h"
#include "core/system/file.h"
#include "core/system/frame.h"
#include "core/system/work_pool.h"

#include <algorithm>
#include <functional>
#include <memory>

namespace pitwall {

class EventLoop {
public:
    EventLoop();
    ~EventLoop();

    /// Returns after `stop`.
    void run();
    /// These two may be called from any thread.
    void stop();
    void post(Task task);
    /// On SIGINT or SIGTERM.
    void onTermination(Task task);

    struct Native;
    Native& native() { return *m_native; }

private:
    friend class WorkLane;

    std::unique_ptr<Native> m_native;
    WorkPool m_pool{*this};
};

class Timer {
public:
    explicit Timer(EventLoop& loop);
    ~Timer();

    /// Replaces whatever was pending.
    void start(Duration delay, Task task);
    void cancel();
    bool isPending() const;

private:
    struct State;
    std::shared_ptr<State> m_state;
};

/// A stream of frames over a socket. It never blocks: a peer that stops reading is dropped once far behind.
class Channel {
public:
    /// A callback may destroy the channel.
    Channel(EventLoop& loop, Fd socket, std::function<void(const Frame&)> onFrame, Task onClosed);
    ~Channel();

    void send(std::string_view text);
    /// Whether the peer has yet to make room for some of that.
    bool isBehind() const;

private:
    struct State;
    std::shared_ptr<State> m_state;
};

class Listener {
public:
    Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> onConnection);
    ~Listener();

private:
    struct State;
    std::shared_ptr<State> m_state;
};

} // namespace pitwall
