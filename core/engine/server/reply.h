#pragma once

#include "core/system/work_pool.h"

namespace pitwall {

using ClientId = std::uint64_t;

/// The answer that a client is owed. Copies share it, and it is given exactly once: by the first call, or as a failure
/// when the last copy goes without one. It converts to a Receiver.
template <class Value>
class Reply {
public:
    /// `send` gets nothing if the reply was dropped.
    using Sender = std::function<void(std::optional<Result<Value>>)>;

    Reply(ClientId client, Sender send) : m_client(client), m_owed(std::make_shared<Owed>(std::move(send))) {}

    ClientId client() const { return m_client; }

    void operator()(Result<Value> result) const {
        if (const Sender send = std::exchange(m_owed->send, nullptr))
            send(std::move(result));
    }

    /// Answers with what `work` returns or throws.
    template <class Work>
    void with(Work&& work) const {
        (*this)(guarded("answering a request", work));
    }

    /// Answers only if `steps` throws.
    template <class Steps>
    void unlessDone(Steps&& steps) const {
        if (const Status taken = guarded("answering a request", steps); !taken)
            (*this)(taken.error());
    }

private:
    struct Owed {
        explicit Owed(Sender sender) : send(std::move(sender)) {}
        ~Owed() {
            if (send)
                send(std::nullopt);
        }
        Sender send;
    };

    ClientId m_client;
    std::shared_ptr<Owed> m_owed;
};

} // namespace pitwall
