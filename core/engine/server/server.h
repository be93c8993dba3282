#pragma once

#include "core/engine/server/reply.h"
#include "core/protocol/engine_messages.h"
#include "core/system/event_loop.h"

#include <map>

namespace pitwall {

/// The engine's socket and the clients on it. Requests are passed on only from clients that speak one of our protocols.
class Server {
public:
    using RequestReceiver = std::function<void(ClientId, const Frame&)>;

    Server(EventLoop& loop, std::string address, RequestReceiver onRequest, std::function<void(ClientId)> onLeft)
        : m_loop(loop), m_address(std::move(address)), m_onRequest(std::move(onRequest)), m_onLeft(std::move(onLeft)) {}

    /// The caller must hold the state's lock. It does nothing while the socket's file is still in place.
    Status listen();
    /// Connected clients stay.
    void stopListening();

    /// Does nothing if the client has left.
    void send(ClientId client, std::string_view frame);
    bool isBehind(ClientId client) const;
    /// For what the client has not asked for.
    void notify(ClientId client, std::string_view frame);
    /// Keeps notices back while a reply takes several turns, so that the reply never undoes their news.
    void holdNotices(ClientId client);
    void releaseNotices(ClientId client);
    Vocabulary vocabularyFor(ClientId client) const;
    void broadcast(std::string_view frame);
    void disconnect(ClientId client);
    void disconnectAll() { m_clients.clear(); }
    bool isConnected(ClientId client) const { return m_clients.contains(client); }
    bool hasClients() const { return !m_clients.empty(); }

private:
    struct Connection {
        std::optional<Channel> channel;
        std::optional<int> protocol;
        std::optional<std::string> heldNotices;
    };

    void receive(ClientId client, const Frame& frame);

    EventLoop& m_loop;
    std::string m_address;
    RequestReceiver m_onRequest;
    std::function<void(ClientId)> m_onLeft;
    std::optional<Listener> m_listener;
    std::map<ClientId, Connection> m_clients;
    ClientId m_lastClient = 0;
};

} // namespace pitwall
