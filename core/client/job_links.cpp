#include "core/client/job_links.h"

#include "core/display/job_notes.h"
#include "core/logs/log_notes.h"
#include "core/logs/log_reader.h"
#include "core/model/interactive.h"
#include "core/model/web_address.h"
#include "core/protocol/cluster_messages.h"
#include "core/protocol/steering_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/system/http.h"

#include <fcntl.h>

#include <thread>

namespace pitwall {
namespace {

/// Where the present attempt's Jupyter listens. It prints that with a token, or with dots for one.
std::optional<WebAddress> notebookAddressIn(const Job& job) {
    using enum LogReader::Direction;
    const LogReader log(job.logPath);
    const auto always = [](std::int64_t) { return true; };
    const std::string heading(trimmed(attemptHeading(job.progress.attempt)));
    auto line = heading.empty() ? -1 : log.find(heading, -1, Backward, always);
    while (line && (line = log.find("?token=", *line, Forward, always))) {
        for (WebAddress& address :
             webAddressesIn(readAt(openFile(job.logPath, O_RDONLY).get(), *line, LogReader::longestLine))) {
            if (address.port && address.isLoopback() && mentions(address.rest, "?token="))
                return std::move(address);
        }
    }
    return std::nullopt;
}

/// A name with no dot is some machine of the job's own network.
bool leadsToJob(const WebAddress& address, const Job& job) {
    const std::string name = split(address.host, '.').front();
    return address.port && (address.isLoopback() || name == address.host ||
                            std::ranges::any_of(job.progress.nodes, [&](const std::string& node) {
                                return node == address.host || node == name;
                            }));
}

} // namespace

std::optional<Job> awaitStart(Client& client, const std::string& id, const std::stop_token& stop,
                              const std::function<void(const Job&)>& onWaiting) {
    using namespace std::chrono_literals;
    for (Duration pause = 5ms; !stop.stop_requested(); pause = std::min<Duration>(2 * pause, 250ms)) {
        const Job job = fetchJob(client, id);
        if (job.state == JobState::Running || isFinished(job.state))
            return job;
        if (onWaiting)
            onWaiting(job);
        std::this_thread::sleep_for(pause);
    }
    return std::nullopt;
}

std::string reachableAddress(Client& client, const Job& job, const std::string& text) {
    WebAddress address = webAddressesIn(text).at(0);
    if (job.state != JobState::Running || !job.own || !leadsToJob(address, job))
        return text;
    const auto token = job.notebook ? address.rest.find("?token=") : std::string::npos;
    if (job.target != localTarget || address.isLoopback() || token != std::string::npos) {
        const Forwarded here = client.call(ForwardRequest{job.id, address.port.value()}).orThrow();
        address.host = here.host;
        address.port = here.port;
    }
    if (token != std::string::npos)
        address.rest =
            fmt::format("{}?token={}", address.rest.substr(0, token),
                        percentEncoded(lookUp(client.call(SpecRequest{toString(job.id)}).orThrow().environment,
                                              notebookTokenVariable)
                                           .value_or("")));
    return address.text();
}

std::optional<std::string> awaitNotebook(Client& client, const std::string& id, const std::stop_token& stop,
                                         const std::function<void(const Job&)>& onWaiting) {
    using namespace std::chrono_literals;
    while (const auto job = awaitStart(client, id, stop, onWaiting)) {
        if (!job->notebook)
            throw ErrorException(badInput(fmt::format("job {} is not a notebook", id)));
        if (isFinished(job->state))
            throw ErrorException(failure(fmt::format("The notebook, job {}, has ended. {}", id, noteOn(*job))));
        if (job->idOnTarget)
            (void)client.call(FollowLogRequest{job->id, true});
        if (const auto address = notebookAddressIn(*job))
            return reachableAddress(client, *job, address->text());
        std::this_thread::sleep_for(job->idOnTarget ? 1000ms : 200ms);
    }
    return std::nullopt;
}

std::string addressForBrowser(const StatePaths& paths, const std::string& address) {
    if (!mentions(address, "token="))
        return address;
    constexpr unsigned onlyOwner = 0600;
    const std::string path = paths.directory + "/notebook.html";
    // `webAddressesIn` leaves no quote or bracket in an address.
    writeAtomically(path,
                    fmt::format("<!DOCTYPE html>\n<meta http-equiv=\"refresh\" content=\"0;url={0}\">\n"
                                "<title>Opening the notebook</title>\n<a href=\"{0}\">Open the notebook</a>\n",
                                address),
                    onlyOwner)
        .orThrow();
    return path;
}

} // namespace pitwall
