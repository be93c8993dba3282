#pragma once

#include "core/engine/server/server.h"
#include "core/queue/outlet.h"

#include <deque>

namespace pitwall {

/// Takes each request to its handler, and the reply back. A reply does not name its request, so one client's requests
/// are served one after the other. Different clients never wait for each other.
class Router {
public:
    enum class Pace {
        Usual,
        /// The reply may be large, and is encoded off the event loop. Notices wait for it.
        Bulky,
        /// The reply may take days, so the client's later requests go ahead.
        Patient
    };

    Router(EventLoop& loop, Server& server) : m_loop(loop), m_server(server), m_codec(loop, mostCodedAtOnce) {}

    /// `handler` gets the request and a Reply, and may throw ErrorException in place of answering.
    template <class Request, class Handler>
    void on(Handler handler, Pace pace = Pace::Usual) {
        m_routes[std::string(Request::kind)] = [this, handler, pace](ClientId client, std::string body) {
            const auto serve = [this, handler, pace, client](Result<Request> request) {
                const auto reply = replyTo<typename Request::Reply>(client, pace);
                if (pace == Pace::Bulky)
                    m_server.holdNotices(client);
                reply.unlessDone([&] { handler(std::move(request).orThrow(), reply); });
                if (pace == Pace::Patient)
                    serveNext(client);
            };
            if (body.size() <= largestDecodedAtOnce)
                return serve(decode<Request>(body));
            const auto text = std::make_shared<const std::string>(std::move(body));
            m_codec.run([text](const std::stop_token&) { return decode<Request>(*text); }, serve);
        };
    }

    Outlet outletTo(ClientId client) {
        return {std::bind_front(&Server::send, &m_server, client),
                std::bind_front(&Server::isBehind, &m_server, client)};
    }

    void receive(ClientId client, Frame frame);
    /// For an engine that is leaving: clients with no answer find the connection closed, and ask the next engine.
    void close() { m_open.reset(); }

private:
    static constexpr std::size_t mostCodedAtOnce = 4;
    static constexpr std::size_t largestDecodedAtOnce = 64 * 1024;

    template <class Value>
    Reply<Value> replyTo(ClientId client, Pace pace) {
        return {client, [this, client, pace, open = std::weak_ptr(m_open)](std::optional<Result<Value>> result) {
                    if (!result && open.expired())
                        return;
                    if (!result || !*result)
                        return send(client, pace, result ? result->error() : dropped());
                    auto text = [value = std::move(**result), words = m_server.vocabularyFor(client)](
                                    const std::stop_token&) { return frameText(replyKind, value, words); };
                    if (pace != Pace::Bulky)
                        return send(client, pace, text({}));
                    m_codec.run(std::move(text),
                                [this, client, pace](const Result<std::string>& frame) { send(client, pace, frame); });
                }};
    }

    static Error dropped();
    void send(ClientId client, Pace pace, const Result<std::string>& frame);
    void serve(ClientId client, Frame frame);
    void serveNext(ClientId client);

    EventLoop& m_loop;
    Server& m_server;
    std::map<std::string, std::function<void(ClientId, std::string)>, std::less<>> m_routes;
    /// Each client that is being served, with the requests that it has sent meanwhile.
    std::map<ClientId, std::deque<Frame>> m_busy;
    std::shared_ptr<bool> m_open = std::make_shared<bool>();
    WorkLane m_codec;
};

} // namespace pitwall
