#include "core/targets/ray/dashboard.h"

#include "core/system/file.h"

namespace pitwall {

namespace {

bool wantsToken(const HttpReply& reply) {
    return reply.status == 401 || reply.status == 403;
}

} // namespace

HttpRequest RayDashboard::addressed(HttpRequest request) const {
    const std::string base = m_context.target.url.value();
    request.url = base + request.url;
    request.bypassProxy = base.find("//127.") != std::string::npos || base.find("//localhost") != std::string::npos;
    const Json headers =
        Json::parse(lookUp(m_context.freshEnvironment(), "RAY_JOB_HEADERS").value_or(""), nullptr, false);
    for (const auto& header : headers.is_object() ? headers.items() : at(headers, {""}).items())
        request.headers.push_back(printable(header.key() + ": " + textAt(header.value())));
    if (!m_token.empty())
        request.headers.push_back("Authorization: Bearer " + m_token);
    return request;
}

/// In Ray's own order, unless the target names its file.
std::vector<std::string> RayDashboard::tokens() const {
    const Environment environment = m_context.freshEnvironment();
    const auto& named = m_context.target.tokenFile;
    std::vector<std::string> found;
    if (!named)
        found.push_back(lookUp(environment, "RAY_AUTH_TOKEN").value_or(""));
    const std::string usual = lookUp(environment, "HOME").value_or("") + "/.ray/auth_token";
    found.push_back(readFile(named.value_or(lookUp(environment, "RAY_AUTH_TOKEN_PATH").value_or(usual))).valueOr(""));
    for (std::string& token : found)
        token = printable(trimmed(token));
    return found;
}

/// A token goes only to a cluster that asks for one, and one that wants none refuses any.
HttpReply RayDashboard::exchange(const HttpRequest& request) const {
    HttpReply reply = httpExchange(addressed(request), m_context.stop);
    if (!wantsToken(reply))
        return reply;
    auto untried = tokens();
    untried.emplace_back();
    for (std::set<std::string> tried{m_token}; const std::string& token : untried) {
        if (wantsToken(reply) && tried.insert(token).second) {
            m_token = token;
            reply = httpExchange(addressed(request), m_context.stop);
        }
    }
    return reply;
}

std::unique_ptr<HttpStream> RayDashboard::stream(HttpRequest request) const {
    return std::make_unique<HttpStream>(addressed(std::move(request)), m_context.stop);
}

void RayDashboard::expectSuccess(const HttpReply& reply) const {
    const std::string where = m_context.target.address();
    if (reply.status == 0)
        failWith(fmt::format("Cannot reach {}: {}.{}", where, reply.problem,
                             reply.refused ? " Is the dashboard running, or its tunnel open?" : ""));
    if (wantsToken(reply))
        failSignIn(fmt::format(
            "{} wants a token, and takes none from {}. --token-file names the right one.", where,
            m_context.target.tokenFile.value_or("RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token")));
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
