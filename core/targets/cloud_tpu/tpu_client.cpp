#include "core/targets/cloud_tpu/tpu_client.h"

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/targets/cloud_tpu/api_json.h"

#include <atomic>
#include <fmt/format.h>
#include <set>
#include <thread>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr int pageSize = 200;
constexpr int mostPages = 200;
constexpr std::size_t mostWorkersAtOnce = 64;
constexpr Duration operationTimeout = 30min;
constexpr Duration restartDeadline = 5min;

[[noreturn]] void fail(std::string message) {
    throw ErrorException(failure(std::move(message)));
}

template <class Read>
auto readAnswer(const std::string& body, Read read) {
    auto value = tryCall([&] { return read(body); });
    // The parser's complaint would quote the body, which could hold anything.
    if (!value)
        fail("The answer is not the JSON that was expected. A proxy or a sign-in page may be in the way.");
    return std::move(*value);
}

std::string shortNameOf(const TpuAddress& address) {
    const auto* name = std::get_if<TpuName>(&address);
    return name ? name->node : std::get<DirectTpu>(address).name;
}

} // namespace

void TpuClient::listPages(const std::string& zone, const std::string& collection, TpuListing& listing) {
    const std::string path =
        fmt::format("projects/{}/locations/{}/{}?pageSize={}", m_target.project, zone, collection, pageSize);
    std::string token;
    for (int pages = 0; pages < mostPages; ++pages) {
        // Not every zone has queued resources.
        const auto missing = collection == "nodes" ? std::nullopt : std::optional<std::string>("{}");
        ApiPage page = readAnswer(
            session.call(path + (token.empty() ? "" : "&pageToken=" + percentEncoded(token)), {}, pace, missing),
            readPage);
        std::ranges::move(page.nodes, std::back_inserter(listing.nodes));
        std::ranges::move(page.queued, std::back_inserter(listing.queued));
        for (const std::string& absent : page.unreachable)
            listing.unreachable.emplace(absent,
                                        fmt::format("The API could not reach the zone {}.", abbreviated(absent, 60)));
        if ((token = page.nextToken).empty())
            return;
    }
    fail(fmt::format("The list of {} goes on past the limit of {} pages.", collection, mostPages));
}

TpuListing TpuClient::list() {
    TpuListing listing;
    for (const std::string& zone : m_target.zones) {
        const Status listed = tryCall([&] {
            listPages(zone, "nodes", listing);
            return Done{};
        });
        if (!listed) {
            listing.unreachable[zone] = listed.error().message;
        } else if (m_target.apiVersion != "v1") {
            // An account may see nodes but not these, and that must not make the nodes unknown.
            TpuListing queue;
            if (const auto read = tryCall([&] { return listPages(zone, "queuedResources", queue), Done{}; }); !read)
                queue.queued = {{zone, std::nullopt, read.error().message}};
            std::ranges::move(queue.queued, std::back_inserter(listing.queued));
        }
    }

    // A node can be on two pages if the list changes meanwhile.
    std::set<std::string> seen;
    std::erase_if(listing.nodes,
                  [&](const TpuNode& node) { return !TpuName::parse(node.name) || !seen.insert(node.name).second; });
    std::ranges::sort(listing.nodes, {}, &TpuNode::name);
    for (TpuNode& node : listing.nodes)
        node.recoverable = node.isRecoverable(pace.now(), m_target.oomEnds);
    return listing;
}

std::string tryTarget(const Target& target, Environment environment, const std::stop_token& stop) {
    validate(target).orThrow();
    TpuClient client(target, std::move(environment));
    client.pace = Pace(stop);
    client.session.mostTries = 2;
    const TpuListing listing = client.list();
    if (std::ranges::all_of(target.zones, [&](const std::string& zone) { return listing.unreachable.contains(zone); }))
        fail(listing.unreachable.at(target.zones.front()));
    return fmt::format("{} has {}.{}", target.name, counted(std::ssize(listing.nodes), "node"),
                       listing.unreachable.empty() ? "" : ' ' + listing.unreachable.begin()->second);
}

TpuNode TpuClient::status(const TpuAddress& address) {
    if (const auto* direct = std::get_if<DirectTpu>(&address))
        return {.name = direct->name, .endpoints = direct->endpoints};

    const std::string name = std::get<TpuName>(address).full();
    auto node = tryCall([&] { return readAnswer(session.call(name, {}, pace), readNode); });
    if (!node)
        throw ErrorException({node.error().kind, fmt::format("Could not lookup TPU metadata from name '{}'. {}",
                                                             shortNameOf(address), node.error().message)});
    node->name = name;
    node->recoverable = node->isRecoverable(pace.now(), m_target.oomEnds);
    return std::move(*node);
}

std::vector<TpuEndpoint> TpuClient::endpoints(const TpuAddress& address) {
    const TpuNode node = status(address);
    if (!node.endpoints)
        fail(fmt::format(R"(TPU "{}" is not yet ready; state: "{}")", shortNameOf(address),
                         abbreviated(node.state.value_or("None"), 60)));
    return *node.endpoints;
}

void TpuClient::waitUntilHealthy(const TpuAddress& address, Duration timeout, Duration interval) {
    if (std::holds_alternative<DirectTpu>(address))
        throw ErrorException(badInput("a grpc:// address has no health to wait for; name the node"));
    const TimePoint began = pace.now();
    for (TpuNode node = status(address); node.health != "HEALTHY"; node = status(address)) {
        if (pace.now() + interval > began + timeout)
            fail(fmt::format(R"(Timed out waiting for TPU "{}" to become healthy)", shortNameOf(address)));
        pace.progress(fmt::format("Not healthy yet: {}. Waited {} of at most {}.", node.stateText(),
                                  formatDuration(pace.now() - began), formatDuration(timeout)));
        pace.wait(interval);
    }
}

HttpRequest TpuClient::workerRequest(const TpuEndpoint& worker, const std::string& path) const {
    const auto port =
        parseInteger(lookUp(session.environment(), "PITWALL_TPU_WORKER_PORT").value_or("")).value_or(8475);
    const std::string host =
        worker.address.find(':') == std::string::npos ? worker.address : '[' + worker.address + ']';
    return {.url = fmt::format("http://{}:{}/requestversion{}", host, port, path),
            .deadline = session.requestDeadline,
            .bypassProxy = true};
}

std::optional<std::string> TpuClient::runtimeVersion(const TpuAddress& address) {
    const auto* direct = std::get_if<DirectTpu>(&address);
    if (!direct)
        return status(address).runtimeVersion;
    const HttpReply reply = httpExchange(workerRequest(direct->endpoints.front(), ""), pace.stopToken());
    if (reply.status != 200 && reply.status != 404)
        fail(fmt::format("Cannot read the version from worker {}: {}", direct->endpoints.front().address,
                         reply.status == 0 ? reply.problem : fmt::format("it answered {}", reply.status)));
    return reply.status == 404 ? std::nullopt : readAnswer(reply.body, readWorkerVersion);
}

void TpuClient::setRuntimeVersion(const TpuAddress& address, const std::string& version,
                                  std::optional<Restart> restart) {
    if (!isCloudName(version))
        throw ErrorException(badInput(fmt::format("'{}' cannot be a runtime version", abbreviated(version, 60))));
    const auto workers = endpoints(address);
    if (workers.empty())
        fail("The API names no worker of " + shortNameOf(address));
    pace.progress("Asking " + counted(std::ssize(workers), "worker") + '.');

    std::vector<HttpReply> replies(workers.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t index = next++; index < workers.size(); index = next++) {
            HttpRequest request = workerRequest(
                workers[index], '/' + version + (restart ? "?restartType=" + std::string(nameOf(*restart)) : ""));
            request.body = "";
            request.deadline = restartDeadline;
            replies[index] = httpExchange(request, pace.stopToken());
        }
    };
    std::vector<std::jthread> threads;
    while (threads.size() < std::min(workers.size(), mostWorkersAtOnce))
        threads.emplace_back(work);
    threads.clear();

    const auto changed = std::ranges::count_if(replies, [](const HttpReply& reply) { return reply.status / 100 == 2; });
    for (std::size_t index = 0; const HttpReply& reply : replies) {
        const std::string& worker = workers[index++].address;
        const std::string others =
            changed > 0 ? fmt::format(" {} of {} workers did change.", changed, workers.size()) : "";
        if (reply.status == 404)
            fail(fmt::format("Worker {} has no runtime version {}.{}", worker, version, others));
        if (reply.status / 100 != 2)
            fail(fmt::format("Failed to configure worker {}: {}.{}", worker,
                             reply.status == 0 ? reply.problem : fmt::format("it answered {}", reply.status), others));
    }
}

void TpuClient::operate(const TpuName& name, const std::string& verb) {
    const TimePoint began = pace.now();
    ApiOperation operation = readAnswer(session.call(name.full() + ':' + verb, "{}", pace), readOperation);
    const std::string path = operation.name;
    for (Duration pause = 1s; !operation.done; pause = std::min<Duration>(pause * 2, 10s)) {
        if (!std::ranges::all_of(split(path, '/'), isCloudName))
            fail("The API accepted the request, but named no operation to follow.");
        if (pace.now() - began > operationTimeout)
            fail(fmt::format("The request to {} {} is still going after {}.", verb, name.node,
                             formatDuration(operationTimeout)));
        pace.progress(fmt::format("{} ({} so far).",
                                  session.scrubbed(operation.detail.value_or("Google is working on it")),
                                  formatDuration(pace.now() - began)));
        pace.wait(pause);
        operation = readAnswer(session.call(path, {}, pace), readOperation);
    }
    if (operation.error)
        fail(fmt::format("Cannot {} {}: {}.", verb, name.node, session.scrubbed(*operation.error)));
}

} // namespace pitwall
