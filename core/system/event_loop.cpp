#include "core/system/event_loop.h"

#include "core/system/unix_socket.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

#include <sys/socket.h>

namespace pitwall {

using Descriptor = asio::posix::stream_descriptor;

struct EventLoop::Native {
    asio::io_context context{1};
    std::optional<asio::signal_set> signals;
};

EventLoop::EventLoop() : m_native(std::make_unique<Native>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
    const auto keepRunning = asio::make_work_guard(m_native->context);
    m_native->context.run();
    m_native->context.restart();
}

void EventLoop::stop() {
    m_native->context.stop();
}

void EventLoop::post(Task task) {
    asio::post(m_native->context, std::move(task));
}

void EventLoop::onTermination(Task task) {
    m_native->signals.emplace(m_native->context, SIGINT, SIGTERM)
        .async_wait([task = std::move(task)](const std::error_code& cancelled, int) {
            if (!cancelled)
                task();
        });
}

struct Timer::State {
    explicit State(asio::io_context& context) : timer(context) {}

    asio::steady_timer timer;
    Task task;
    /// Asio cannot take back a wait that has already expired, so each start is numbered.
    std::uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop) : m_state(std::make_shared<State>(loop.native().context)) {}

Timer::~Timer() {
    m_state->task = nullptr;
}

void Timer::start(Duration delay, Task task) {
    m_state->task = std::move(task);
    auto fire = [weak = std::weak_ptr(m_state), generation = ++m_state->generation](auto&&...) {
        if (const auto state = weak.lock(); state && state->generation == generation && state->task)
            std::exchange(state->task, nullptr)();
    };
    if (delay <= Duration(0)) {
        asio::post(m_state->timer.get_executor(), fire);
    } else {
        m_state->timer.expires_after(delay);
        m_state->timer.async_wait(fire);
    }
}

void Timer::cancel() {
    m_state->task = nullptr;
}

bool Timer::isPending() const {
    return m_state->task != nullptr;
}

struct Channel::State : std::enable_shared_from_this<State> {
    State(asio::io_context& context, Fd connected) : socket(context, connected.release()) { socket.non_blocking(true); }

    void awaitInput() {
        socket.async_wait(Descriptor::wait_read, [self = shared_from_this()](const std::error_code&) { self->read(); });
    }

    void read() {
        if (!socket.is_open())
            return;
        const auto fill = reader.fillFrom(socket.native_handle());
        while (socket.is_open()) {
            const auto frame = reader.next();
            if (!frame)
                break;
            onFrame(*frame);
        }
        if (socket.is_open() && fill == FrameReader::Fill::Ended) {
            close();
            onClosed();
        } else if (socket.is_open()) {
            awaitInput();
        }
    }

    void write() {
        while (socket.is_open() && sent < unsent.size()) {
            const ssize_t size =
                ::send(socket.native_handle(), unsent.data() + sent, unsent.size() - sent, MSG_NOSIGNAL);
            if (size < 0 && errno == EAGAIN) {
                socket.async_wait(Descriptor::wait_write,
                                  [self = shared_from_this()](const std::error_code&) { self->write(); });
                return;
            }
            // A broken socket is reported by the reading side, after whatever the peer sent last.
            sent = size < 0 ? unsent.size() : sent + static_cast<std::size_t>(size);
        }
        unsent = std::string();
        sent = 0;
    }

    void close() {
        std::error_code ignored;
        socket.close(ignored);
    }

    Descriptor socket;
    std::function<void(const Frame&)> onFrame;
    Task onClosed;
    FrameReader reader;
    std::string unsent;
    std::size_t sent = 0;
};

Channel::Channel(EventLoop& loop, Fd socket, std::function<void(const Frame&)> onFrame, Task onClosed)
    : m_state(std::make_shared<State>(loop.native().context, std::move(socket))) {
    m_state->onFrame = std::move(onFrame);
    m_state->onClosed = std::move(onClosed);
    m_state->awaitInput();
}

Channel::~Channel() {
    m_state->close();
}

bool Channel::isBehind() const {
    return !m_state->unsent.empty();
}

void Channel::send(std::string_view text) {
    const bool writing = !m_state->unsent.empty();
    if (m_state->unsent.size() > maxFrameBytes) {
        shutdown(m_state->socket.native_handle(), SHUT_RDWR);
        return;
    }
    m_state->unsent += text;
    if (!writing)
        m_state->write();
}

struct Listener::State : std::enable_shared_from_this<State> {
    State(asio::io_context& context, Fd listening) : socket(context, listening.release()), pause(context) {}

    void awaitConnection() {
        socket.async_wait(Descriptor::wait_read,
                          [self = shared_from_this()](const std::error_code&) { self->accept(); });
    }

    void accept() {
        if (!socket.is_open())
            return;
        if (Fd connection = acceptFrom(socket.native_handle())) {
            awaitConnection();
            onConnection(std::move(connection));
            return;
        }
        // With no descriptor to spare the socket stays readable, and waiting on it again at once would spin.
        pause.expires_after(Duration(20));
        pause.async_wait([self = shared_from_this()](const std::error_code&) { self->awaitConnection(); });
    }

    Descriptor socket;
    asio::steady_timer pause;
    std::function<void(Fd)> onConnection;
};

Listener::Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> onConnection)
    : m_state(std::make_shared<State>(loop.native().context, std::move(socket))) {
    m_state->onConnection = std::move(onConnection);
    m_state->awaitConnection();
}

Listener::~Listener() {
    std::error_code ignored;
    m_state->socket.close(ignored);
}

} // namespace pitwall
