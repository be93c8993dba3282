#pragma once

#include "core/protocol/engine_messages.h"
#include "core/system/event_loop.h"

#include <map>

namespace pitwall {

using ClientId = std::uint64_t;

/// The engine's socket and the clients on it. Requests are passed on only from clients that speak our protocol.
class Server {
public:
    Server(EventLoop& loop, std::string address) : m_loop(loop), m_address(std::move(address)) {}

    /// The caller must hold the state's lock. It does nothing while the socket's file is still in place.
    Status listen();
    /// Connected clients stay.
    void stopListening();

    /// Does nothing if the client has left.
    void send(ClientId client, std::string_view frame);
    void broadcast(std::string_view frame);
    bool hasClients() const { return !m_clients.empty(); }

    std::function<void(ClientId, const Frame&)> onRequest;
    std::function<void(ClientId)> onLeft;

private:
    struct Connection {
        std::optional<Channel> channel;
        std::optional<int> protocol;
    };

    void receive(ClientId client, const Frame& frame);

    EventLoop& m_loop;
    std::string m_address;
    std::optional<Listener> m_listener;
    std::map<ClientId, Connection> m_clients;
    ClientId m_lastClient = 0;
};

} // namespace pitwall
