#include "core/engine/server/router.h"

#include "core/base/text.h"

namespace pitwall {
namespace {

constexpr std::size_t mostRequestsAhead = 100'000;

} // namespace

Error Router::dropped() {
    return failure("The request was given up, as what it concerned was removed or changed meanwhile. Try again.");
}

void Router::receive(ClientId client, Frame frame) {
    const auto [entry, wasIdle] = m_busy.try_emplace(client);
    if (wasIdle)
        return serve(client, std::move(frame));
    if (entry->second.size() < mostRequestsAhead)
        return entry->second.push_back(std::move(frame));
    logLine(fmt::format("A client was disconnected for sending over {} requests ahead of their replies",
                        mostRequestsAhead));
    m_server.disconnect(client);
}

void Router::serve(ClientId client, Frame frame) {
    if (const auto route = m_routes.find(frame.kind); route != m_routes.end())
        return route->second(client, std::move(frame.body));
    send(client, Pace::Usual, badInput(fmt::format("this engine has no request '{}'", abbreviated(frame.kind, 40))));
}

void Router::send(ClientId client, Pace pace, const Result<std::string>& frame) {
    if (frame)
        m_server.send(client, *frame);
    else
        m_server.send(client, frameText(Refusal::kind, Refusal{frame.error()}, m_server.vocabularyFor(client)));
    if (pace == Pace::Bulky)
        m_server.releaseNotices(client);
    if (pace != Pace::Patient)
        serveNext(client);
}

void Router::serveNext(ClientId client) {
    const auto entry = m_busy.find(client);
    if (entry->second.empty()) {
        m_busy.erase(entry);
        return;
    }
    // In a turn of its own, since a reply may be given from deep inside another request.
    m_loop.post(
        [this, client, frame = std::move(entry->second.front())]() mutable { serve(client, std::move(frame)); });
    entry->second.pop_front();
}

} // namespace pitwall
