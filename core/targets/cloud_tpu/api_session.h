#pragma once

#include "core/base/environment.h"
#include "core/model/target.h"
#include "core/system/http.h"
#include <functional>

namespace pitwall {

/// The clock of a piece of blocking work, and the means to cancel it.
struct Pace {
    std::stop_token stop;
    std::function<TimePoint()> now = wallClock;
    /// If it is not set, the thread really sleeps.
    std::function<void(Duration)> sleep;
    /// Told what the work is waiting for.
    std::function<void(const std::string&)> progress = [](const std::string&) {};

    /// Throws ErrorException once the work is cancelled.
    void wait(Duration length) const;
};

/// Signed requests to the Cloud TPU API. The token is held here and goes nowhere else. Failures throw ErrorException.
class ApiSession {
public:
    /// Of the target it uses only the variables, and the API's address and version.
    ApiSession(const Target& target, Environment environment);

    /// `path` follows the version. With a body it is a POST. `missing`, if given, stands in for a 404.
    std::string call(const std::string& path, const std::optional<std::string>& body, const Pace& pace,
                     const std::optional<std::string>& missing = {});

    const Environment& environment() const { return m_environment; }
    /// Text from the API, made fit to show.
    std::string scrubbed(std::string text) const;

    Duration requestDeadline = std::chrono::seconds(30);
    int mostTries = 5;

private:
    HttpReply send(const std::string& path, const std::optional<std::string>& body, const Pace& pace);
    std::string fetchToken(const Pace& pace) const;
    Error describe(const HttpReply& reply) const;

    Environment m_environment;
    std::string m_url;
    std::string m_version;
    std::string m_token;
    TimePoint m_tokenFetchedAt;
};

} // namespace pitwall
