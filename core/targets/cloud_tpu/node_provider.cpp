#include "core/targets/cloud_tpu/node_provider.h"

#include "core/targets/cloud_tpu/worker_commands.h"

#include <fmt/format.h>
#include <set>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration changeWindow = 30min;
constexpr Duration longestPause = 2min;
// Each listing is soon followed by the next, which is retry enough.
constexpr int triesPerListing = 2;

SampledDevice cardFor(const TpuNode& node, const Target& target) {
    SampledDevice card{.device = {.id = node.name,
                                  .kind = DeviceKind::Tpu,
                                  .vendor = Vendor::Google,
                                  .name = printable("TPU " + node.acceleratorType.value_or("node")),
                                  .target = target.name,
                                  .sampledAt = wallClock(),
                                  .node = node}};
    if (!node.isReady() || !node.health)
        card.unknownBecause =
            node.state && !node.isReady() ? "is " + inWords(*node.state) : "has not reported its health";
    // Many nodes never report their health, and being ready is then all that can be known.
    if (!node.isReady())
        card.unavailable = card.unknownBecause;
    else if (node.isInMaintenance() || node.health.value_or("HEALTHY") != "HEALTHY")
        card.unavailable = "is not healthy (" + node.stateText() + ')';
    return card;
}

} // namespace

NodeProvider::NodeProvider(EventLoop& loop, const Target& target, const Environment& environment, Watcher watcher)
    : m_watcher(std::move(watcher)), m_status{target}, m_client(std::make_shared<TpuClient>(target, environment)),
      m_pause(loop), m_lane(loop) {
    m_client->session.mostTries = triesPerListing;
    m_client->pace = Pace(m_lane.stopToken());
    list();
}

Grant NodeProvider::grant(const DeviceSample& sample, const GrantRequest& request) const {
    for (const SampledDevice& card : sample.cards) {
        if (request.includes(card.device))
            return {nodeVariables(*card.device.node, request.onWorkers)};
    }
    return {};
}

void NodeProvider::afterFreshListing(Task task) {
    m_waitingForNext.push_back(std::move(task));
    list();
}

void NodeProvider::expectChange(const std::string& node) {
    std::erase_if(m_changesExpectedUntil, [](const auto& entry) { return entry.second < steadyClock(); });
    m_changesExpectedUntil[node] = steadyClock() + changeWindow;
}

void NodeProvider::list() {
    if (m_lane.backlog() > 0)
        return;
    m_pause.cancel();
    m_lane.run([client = m_client](const std::stop_token&) { return client->list(); },
               [this, tasks = std::exchange(m_waitingForNext, {})](const Result<TpuListing>& listing) {
                   const auto surprises =
                       take(listing ? *listing : TpuListing{.unreachable = {{"-", listing.error().message}}});
                   const Duration interval = m_status.target.pollInterval;
                   const Duration backedOff = std::min(longestPause, interval * (1 << std::min(m_failures / 2, 8)));
                   m_pause.start(m_waitingForNext.empty() ? std::max(interval, backedOff) : 0s, [this] { list(); });
                   m_watcher(surprises);
                   for (const Task& task : tasks)
                       task();
               });
}

std::vector<Event> NodeProvider::take(const TpuListing& listing) {
    std::vector<Event> surprises;
    const auto compare = [&](const SampledDevice& before, const TpuNode* now) {
        if (auto surprise = surpriseOf(before.device, now))
            surprises.push_back(std::move(*surprise));
    };
    auto before = std::exchange(m_cards, {});
    for (const TpuNode& node : listing.nodes) {
        m_cards.emplace(node.name, cardFor(node, m_status.target));
        if (const auto old = before.extract(node.name))
            compare(old.mapped(), &node);
    }
    for (auto& [name, card] : before) {
        if (listing.unreachable.contains("-") || listing.unreachable.contains(TpuName::parse(name).value().zone)) {
            card.stale = true;
            card.unknownBecause = card.unavailable = "cannot be reached";
            m_cards.emplace(name, std::move(card));
        } else {
            compare(card, nullptr);
        }
    }

    const bool answered = listing.unreachable.empty();
    // One zone that is down is no reason to watch the others less often.
    m_failures = answered || !listing.nodes.empty() ? 0 : m_failures + 1;
    m_status.problem = answered ? std::nullopt : std::optional(listing.unreachable.begin()->second);
    m_status.polledAt = answered ? wallClock() : m_status.polledAt;
    m_status.nodeCount = std::ssize(m_cards);
    m_status.queued = listing.queued;
    return surprises;
}

std::optional<Event> NodeProvider::surpriseOf(const Device& before, const TpuNode* now) {
    // These have alerts of their own.
    if (!before.node->isReady() ||
        (now && (now->isReady() || now->isDead() || now->state == "REPAIRING" || now->state == "UNKNOWN")))
        return std::nullopt;
    if (const auto expected = m_changesExpectedUntil.extract(before.id); expected && expected.mapped() > steadyClock())
        return std::nullopt;
    return Event{.severity = Severity::Warning,
                 .device = before.id,
                 .kind = "tpu_left_ready",
                 .message = fmt::format("{} was ready and is now {}.", before.label(), now ? now->stateText() : "gone"),
                 .nextStep = "Pitwall did not ask for that. A preemption can look like this."};
}

DeviceSample NodeProvider::lastSample() const {
    DeviceSample sample{.target = m_status};
    for (int index = 0; const auto& [name, card] : m_cards)
        sample.cards.emplace_back(card).device.index = index++;
    return sample;
}

const TpuNode* NodeProvider::find(const std::string& name) const {
    const auto found = m_cards.find(name);
    return found == m_cards.end() ? nullptr : &found->second.device.node.value();
}

} // namespace pitwall
