#include "core/engine/server/server.h"

#include "core/system/unix_socket.h"

#include <fmt/format.h>

#include <unistd.h>

namespace pitwall {

Status Server::listen() {
    if (m_listener && exists(m_address))
        return Done{};
    return tryCall([this] {
        makePrivateDirectory(parentDirectory(m_address)).orThrow();
        unlink(m_address.c_str());
        m_listener.emplace(m_loop, listenAt(m_address).orThrow(), [this](Fd socket) {
            const ClientId client = ++m_lastClient;
            m_clients[client].channel.emplace(
                m_loop, std::move(socket), [this, client](const Frame& frame) { receive(client, frame); },
                [this, client] { disconnect(client); });
        });
        return Done{};
    });
}

void Server::stopListening() {
    if (m_listener)
        unlink(m_address.c_str());
    m_listener.reset();
}

void Server::receive(ClientId client, const Frame& frame) {
    auto& protocol = m_clients.at(client).protocol;
    if (const auto hello = frame.as<Hello>()) {
        protocol = std::max(hello->oldest.value_or(hello->protocol), std::min(hello->protocol, protocolVersion));
    } else if ((protocol >= oldestProtocolVersion && protocol <= protocolVersion) ||
               (protocol && frame.kind == StopRequest::kind)) {
        // Any version may stop the engine, since that is the remedy for a mismatch.
        m_onRequest(client, frame);
    } else if (protocol) {
        send(client, frameText(Refusal{failure(
                         fmt::format("The running engine speaks protocol {}, not {}. Run 'pitwall engine stop' and try "
                                     "again; running jobs carry on.",
                                     protocolVersion, *protocol))}));
    } else {
        send(client, frameText(Refusal{badInput("a connection must begin with hello")}));
    }
}

void Server::send(ClientId client, std::string_view frame) {
    if (const auto found = m_clients.find(client); found != m_clients.end())
        found->second.channel->send(frame);
}

bool Server::isBehind(ClientId client) const {
    const auto found = m_clients.find(client);
    return found != m_clients.end() && found->second.channel->isBehind();
}

void Server::notify(ClientId client, std::string_view frame) {
    if (const auto found = m_clients.find(client); found != m_clients.end() && found->second.heldNotices)
        found->second.heldNotices->append(frame);
    else
        send(client, frame);
}

void Server::holdNotices(ClientId client) {
    if (const auto found = m_clients.find(client); found != m_clients.end())
        found->second.heldNotices.emplace();
}

void Server::releaseNotices(ClientId client) {
    const auto found = m_clients.find(client);
    if (const auto held = found == m_clients.end() ? std::nullopt : std::exchange(found->second.heldNotices, {});
        held && !held->empty())
        send(client, *held);
}

Vocabulary Server::vocabularyFor(ClientId client) const {
    const auto found = m_clients.find(client);
    return vocabularyOf(found == m_clients.end() ? protocolVersion : found->second.protocol.value_or(protocolVersion));
}

void Server::disconnect(ClientId client) {
    m_clients.erase(client);
    m_onLeft(client);
}

void Server::broadcast(std::string_view frame) {
    for (auto& [id, connection] : m_clients)
        connection.channel->send(frame);
}

} // namespace pitwall
