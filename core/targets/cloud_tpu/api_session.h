#pragma once

#include "core/base/environment.h"
#include "core/model/target.h"
#include "core/system/http.h"
#include <functional>

namespace pitwall {

/// The clock of a piece of blocking work, and the means to cancel it.
class Pace {
public:
    using Listener = std::function<void(const std::string&)>;

    /// The listener is told what the work is waiting for.
    explicit Pace(std::stop_token stop = {}, Listener listener = {})
        : m_stop(std::move(stop)), m_listener(std::move(listener)) {}
    /// With another clock, on which the thread does not really sleep.
    Pace(std::function<TimePoint()> now, std::function<void(Duration)> sleep)
        : m_now(std::move(now)), m_sleep(std::move(sleep)) {}

    const std::stop_token& stopToken() const { return m_stop; }
    TimePoint now() const { return m_now(); }
    void progress(const std::string& text) const { m_listener ? m_listener(text) : void(); }
    /// Throws ErrorException once the work is cancelled.
    void wait(Duration length) const;

private:
    std::stop_token m_stop;
    Listener m_listener;
    std::function<TimePoint()> m_now = wallClock;
    std::function<void(Duration)> m_sleep;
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
