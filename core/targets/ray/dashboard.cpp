#include "core/targets/ray/dashboard.h"

namespace pitwall {

HttpRequest RayDashboard::addressed(HttpRequest request) const {
    const std::string base = m_context.target.url.value();
    request.url = base + request.url;
    request.bypassProxy = base.find("//127.") != std::string::npos || base.find("//localhost") != std::string::npos;
    if (const auto token = lookUp(m_context.environment, "RAY_AUTH_TOKEN"))
        request.headers.push_back("Authorization: Bearer " + printable(*token));
    return request;
}

HttpReply RayDashboard::exchange(HttpRequest request) const {
    return httpExchange(addressed(std::move(request)), m_context.stop);
}

std::unique_ptr<HttpStream> RayDashboard::stream(HttpRequest request) const {
    return std::make_unique<HttpStream>(addressed(std::move(request)), m_context.stop);
}

void RayDashboard::expectSuccess(const HttpReply& reply) const {
    const std::string where = m_context.target.address();
    if (reply.status == 0)
        failWith(fmt::format("Cannot reach {}: {}.{}", where, reply.problem,
                             reply.refused ? " Is the dashboard running, or its tunnel open?" : ""));
    if (reply.status == 401 || reply.status == 403)
        failWith(where + " wants a token. Set RAY_AUTH_TOKEN where Pitwall's engine starts.");
    if (reply.status != ok)
        failWith(fmt::format("{} answered {}: {}", where, reply.status, complaintIn(reply)));
}

Json RayDashboard::get(const std::string& path) const {
    const HttpReply reply = exchange({.url = path});
    expectSuccess(reply);
    return parsedAnswer(reply.body, m_context.target.address());
}

std::string RayDashboard::jobPath(const std::string& id) {
    return "/api/jobs/" + percentEncoded(id);
}

std::string RayDashboard::complaintIn(const HttpReply& reply) {
    return abbreviated(linesOf("-\n" + reply.body).back(), 300);
}

} // namespace pitwall
