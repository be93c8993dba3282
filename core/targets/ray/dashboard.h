#pragma once

#include "core/system/http.h"
#include "core/targets/cluster/api_json.h"

namespace pitwall {

/// The REST API of a Ray cluster. A request's URL is a path.
class RayDashboard {
public:
    static constexpr int ok = 200;
    static constexpr int badRequest = 400;
    static constexpr int notFound = 404;

    explicit RayDashboard(const ClusterDriver::Context& context) : m_context(context) {}

    HttpReply exchange(const HttpRequest& request) const;
    std::unique_ptr<HttpStream> stream(HttpRequest request) const;
    /// These two throw unless it answered with 200.
    void expectSuccess(const HttpReply& reply) const;
    Json get(const std::string& path) const;

    static std::string jobPath(const std::string& id);
    /// Ray's errors are tracebacks.
    static std::string complaintIn(const HttpReply& reply);

private:
    HttpRequest addressed(HttpRequest request) const;
    std::vector<std::string> tokens() const;

    const ClusterDriver::Context& m_context;
    /// The one that was last tried, or none.
    mutable std::string m_token;
};

} // namespace pitwall
