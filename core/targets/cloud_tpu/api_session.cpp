#include "core/targets/cloud_tpu/api_session.h"

#include "core/base/text.h"
#include "core/system/file.h"
#include "core/system/spawn.h"
#include "core/targets/cloud_tpu/api_json.h"

#include <algorithm>
#include <condition_variable>
#include <fmt/format.h>
#include <mutex>
#include <sys/mman.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr const char* tokenOverride = "PITWALL_TPU_TOKEN";
// A token lasts an hour at most, and gcloud may hand out one that is part used. A 401 catches the rest.
constexpr Duration tokenLife = 30min;
constexpr Duration gcloudDeadline = 60s;
constexpr Duration longestBackOff = 60s;

std::string valueOf(const Environment& environment, std::string_view name) {
    return lookUp(environment, name).value_or("");
}

bool isLoopback(std::string_view url) {
    const std::string_view rest = url.substr(url.find("//") + 2);
    const std::string_view authority = rest.substr(0, rest.find('/'));
    const std::string_view host = authority.substr(0, authority.find(authority.starts_with('[') ? ']' : ':'));
    return authority.find('@') == std::string_view::npos &&
           (host == "localhost" || host == "[::1" ||
            (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos));
}

bool fitsAHeader(std::string_view token) {
    return !token.empty() &&
           std::ranges::all_of(token, [](char character) { return character > ' ' && character <= '~'; });
}

} // namespace

void Pace::wait(Duration length) const {
    if (m_sleep) {
        m_sleep(length);
    } else {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, m_stop, length, [] { return false; });
    }
    if (m_stop.stop_requested())
        throw ErrorException(failure("It was cancelled"));
}

ApiSession::ApiSession(const Target& target, Environment environment)
    : m_environment(overlaid(std::move(environment), target.variables)),
      m_url(target.apiUrl.value_or(valueOf(m_environment, "PITWALL_TPU_API_URL"))), m_version(target.apiVersion) {
    if (m_url.empty())
        m_url = "https://tpu.googleapis.com";
    if (m_url.ends_with('/'))
        m_url.pop_back();
}

std::string ApiSession::fetchToken(const Pace& pace) const {
    if (const std::string given = valueOf(m_environment, tokenOverride); !given.empty())
        return fitsAHeader(given) ? given
                                  : throw ErrorException(
                                        badInput(std::string(tokenOverride) + " holds a space or a control character"));

    const auto gcloud = findProgram("gcloud", m_environment, "/");
    if (!gcloud)
        throw ErrorException(
            failure("gcloud was not found on the PATH. Install the Google Cloud CLI and run 'gcloud auth login'."));
    const Fd errors(memfd_create("errors", MFD_CLOEXEC));
    const ProgramOutput output = runToEnd({.program = *gcloud,
                                           .arguments = {"gcloud", "auth", "print-access-token", "--quiet"},
                                           .environment = m_environment,
                                           .errors = errors.get()},
                                          gcloudDeadline, pace.stopToken())
                                     .orThrow();
    if (output.exitCode == 0 && fitsAHeader(trimmed(output.text)))
        return std::string(trimmed(output.text));
    const std::string complaint =
        output.exitCode ? split(trimmed(readAt(errors.get(), 0, 4096)), '\n').front() : "it did not finish";
    throw ErrorException(
        failure(fmt::format("gcloud gave no token ({}). Run 'gcloud auth login'.", abbreviated(complaint, 200))));
}

HttpReply ApiSession::send(const std::string& path, const std::optional<std::string>& body, const Pace& pace) {
    const bool local = (m_url.starts_with("http://") || m_url.starts_with("https://")) && isLoopback(m_url);
    if (!m_url.starts_with("https://") && !local)
        throw ErrorException(badInput("PITWALL_TPU_API_URL must begin with https://, unless it is on loopback, or the "
                                      "token would travel in the clear"));
    if (m_token.empty() || pace.now() - m_tokenFetchedAt > tokenLife) {
        m_token = fetchToken(pace);
        m_tokenFetchedAt = pace.now();
    }

    HttpRequest request{.url = fmt::format("{}/{}/{}", m_url, m_version, path),
                        .headers = {"Authorization: Bearer " + m_token, "Content-Type: application/json"},
                        .body = body,
                        .deadline = requestDeadline,
                        .bypassProxy = local};
    if (const std::string billed = valueOf(m_environment, "CLOUDSDK_BILLING_QUOTA_PROJECT"); isCloudName(billed))
        request.headers.push_back("X-Goog-User-Project: " + billed);
    if (const std::string file = valueOf(m_environment, "SSL_CERT_FILE"); !file.empty())
        request.trustedCertificates = file;
    return httpExchange(request, pace.stopToken());
}

std::string ApiSession::call(const std::string& path, const std::optional<std::string>& body, const Pace& pace,
                             const std::optional<std::string>& missing) {
    bool tokenWasRenewed = false;
    Duration backOff = 1s;
    for (int tries = 1;; ++tries) {
        HttpReply reply = send(path, body, pace);
        if (reply.status == 200)
            return std::move(reply.body);
        if (reply.status == 404 && missing)
            return *missing;
        if (reply.status == 401 && !std::exchange(tokenWasRenewed, true)) {
            m_token.clear();
            continue;
        }
        // A change is sent again only if it cannot have been made.
        const bool turnedAway = reply.status == 429 || reply.status == 503 || reply.refused;
        const bool mayPass = turnedAway || (!body && !reply.hopeless && (reply.status == 0 || reply.status >= 500));
        if (!mayPass || tries >= mostTries)
            throw ErrorException(describe(reply));
        const Duration asked = std::chrono::seconds(
            std::clamp<std::int64_t>(parseInteger(reply.headers["retry-after"]).value_or(0), 0, longestBackOff / 1s));
        pace.progress("The API did not answer as it should; trying again.");
        pace.wait(std::max(asked, std::exchange(backOff, backOff * 2)));
    }
}

std::string ApiSession::scrubbed(std::string text) const {
    for (auto at = text.find(m_token); !m_token.empty() && at != std::string::npos; at = text.find(m_token, at))
        text.erase(at, m_token.size());
    text = abbreviated(trimmed(text), 300);
    return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

Error ApiSession::describe(const HttpReply& reply) const {
    if (reply.status == 0)
        return failure(fmt::format("Cannot reach the Cloud TPU API: {}.", reply.problem));
    const bool overridden = !valueOf(m_environment, tokenOverride).empty();
    const char* remedy = reply.status == 401 ? (overridden ? " Renew PITWALL_TPU_TOKEN." : " Run 'gcloud auth login'.")
                         : reply.status == 403
                             ? " Check that the API is enabled, and that the account has a TPU role in the project."
                         : reply.status == 404     ? " Check the project, the zone and the name."
                         : reply.status / 100 == 3 ? " Redirects are not followed."
                                                   : "";
    const auto message = readErrorMessage(reply.body);
    return failure(fmt::format("The Cloud TPU API answered {}{}.{}", reply.status,
                               message ? ": " + scrubbed(*message) : "", remedy));
}

} // namespace pitwall
