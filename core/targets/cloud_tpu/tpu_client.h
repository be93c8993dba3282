#pragma once

#include "core/targets/cloud_tpu/api_session.h"
#include "core/targets/cloud_tpu/tpu_address.h"

namespace pitwall {

enum class Restart { Always, IfNeeded };

constexpr auto enumNames(Restart) {
    return std::to_array<std::string_view>({"always", "ifNeeded"});
}

/// What a target's zones hold.
struct TpuListing {
    std::vector<TpuNode> nodes;
    std::vector<QueuedResource> queued;
    /// Each zone that did not answer, with the reason. Its nodes are missing, not gone.
    std::map<std::string, std::string> unreachable;
};

/// Everything that Pitwall asks of Cloud TPU. It blocks, asks afresh each time, and throws ErrorException.
class TpuClient {
public:
    static constexpr Duration usualTimeout = std::chrono::minutes(20);
    static constexpr Duration usualInterval = std::chrono::seconds(30);

    TpuClient(Target target, Environment environment)
        : session(target, std::move(environment)), m_target(std::move(target)) {}

    TpuListing list();
    /// Of a direct TPU only the name and the endpoints are known.
    TpuNode status(const TpuAddress& address);
    std::vector<TpuEndpoint> endpoints(const TpuAddress& address);
    void waitUntilHealthy(const TpuAddress& address, Duration timeout = usualTimeout,
                          Duration interval = usualInterval);

    std::optional<std::string> runtimeVersion(const TpuAddress& address);
    /// On all the workers at once.
    void setRuntimeVersion(const TpuAddress& address, const std::string& version, std::optional<Restart> restart = {});

    /// These return when the operation is done. Cancelling leaves it going.
    void start(const TpuName& name) { operate(name, "start"); }
    void stop(const TpuName& name) { operate(name, "stop"); }

    Pace pace;
    ApiSession session;

private:
    void listPages(const std::string& zone, const std::string& collection, TpuListing& listing);
    void operate(const TpuName& name, const std::string& verb);
    HttpRequest workerRequest(const TpuEndpoint& worker, const std::string& path) const;

    Target m_target;
};

/// Checks a target before it is added, and says what it holds. Throws ErrorException if no zone answers.
std::string tryTarget(const Target& target, Environment environment, const std::stop_token& stop);

} // namespace pitwall
