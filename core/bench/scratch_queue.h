#pragma once

#include "core/client/client.h"

namespace pitwall {

/// An engine that keeps a benchmark's tasks out of the user's history. It is on the same disk as the user's, so that
/// a sync costs the same. Its jobs and its folder go with this object. Failures throw ErrorException.
class ScratchQueue {
public:
    ScratchQueue(const StatePaths& beside, double cpus);
    ~ScratchQueue() { clear(); }

    /// Throws ErrorException if it is refused.
    template <class Request>
    auto call(const Request& request) {
        return m_client->call(request).orThrow();
    }
    /// A process with these variables is its client.
    const Environment& environment() const { return m_environment; }

private:
    void clear();

    std::string m_folder;
    Fd m_lock;
    Environment m_environment;
    std::optional<Client> m_client;
};

} // namespace pitwall
