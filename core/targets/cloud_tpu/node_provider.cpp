#include "core/targets/cloud_tpu/node_provider.h"

#include <fmt/format.h>
#include <set>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration firstListingPatience = 5s;
constexpr Duration changeWindow = 30min;
constexpr Duration longestPause = 2min;
// Each listing is soon followed by the next, which is retry enough.
constexpr int triesPerListing = 2;

SampledDevice cardFor(const TpuNode& node, const Target& target) {
    SampledDevice card{.device = {.id = node.name,
                                  .kind = DeviceKind::Tpu,
                                  .name = printable("TPU " + node.acceleratorType.value_or("node")),
                                  .target = target.name,
                                  .sampledAt = wallClock(),
                                  .node = node}};
    if (!node.isReady() || !node.health)
        card.unknownBecause =
            node.state && !node.isReady() ? "is " + inWords(*node.state) : "has not reported its health";
    if (card.unknownBecause || node.health != "HEALTHY")
        card.unavailable = card.unknownBecause.value_or("is not healthy (" + node.stateText() + ')');
    return card;
}

} // namespace

struct NodeProvider::Watch {
    Watch(EventLoop& loop, const Target& target, const Environment& environment)
        : status{target}, client(target, environment), pause(loop), listing(loop) {
        client.session.mostTries = triesPerListing;
    }

    TargetStatus status;
    /// By full name.
    std::map<std::string, SampledDevice> cards;
    int failures = 0;
    bool busy = false;
    std::vector<Task> waitingForThis;
    std::vector<Task> waitingForNext;
    /// Only the listing's thread uses it.
    TpuClient client;
    Timer pause;
    BackgroundTask listing;
};

NodeProvider::NodeProvider(EventLoop& loop, Environment environment)
    : m_loop(loop), m_environment(std::move(environment)), m_firstPatience(loop) {}

NodeProvider::~NodeProvider() = default;

void NodeProvider::setTargets(const std::vector<Target>& targets) {
    auto old = std::exchange(m_watches, {});
    for (const Target& target : targets) {
        if (old.contains(target.name) && old.at(target.name)->status.target == target)
            m_watches.insert(old.extract(target.name));
        else if (!target.isCluster())
            list(*(m_watches[target.name] = std::make_unique<Watch>(m_loop, target, m_environment)));
    }
    for (const auto& [name, watch] : old) {
        for (const auto* tasks : {&watch->waitingForThis, &watch->waitingForNext}) {
            for (const Task& task : *tasks)
                m_loop.post(task);
        }
    }
}

void NodeProvider::afterFreshListing(const std::string& target, Task task) {
    const auto watch = m_watches.find(target);
    if (watch == m_watches.end())
        return task();
    watch->second->waitingForNext.push_back(std::move(task));
    list(*watch->second);
}

void NodeProvider::afterFirstListings(Task task) {
    m_firstWaiters.push_back(std::move(task));
    releaseFirstWaiters();
}

void NodeProvider::releaseFirstWaiters() {
    const auto release = [this] {
        m_firstPatience.cancel();
        for (const Task& task : std::exchange(m_firstWaiters, {}))
            task();
    };
    if (std::ranges::all_of(
            m_watches, [](const auto& entry) { return entry.second->status.polledAt || entry.second->status.problem; }))
        release();
    else if (!m_firstPatience.isPending())
        m_firstPatience.start(firstListingPatience, release);
}

void NodeProvider::expectChange(const std::string& node) {
    std::erase_if(m_changesExpectedUntil, [](const auto& entry) { return entry.second < steadyClock(); });
    m_changesExpectedUntil[node] = steadyClock() + changeWindow;
}

void NodeProvider::list(Watch& watch) {
    if (std::exchange(watch.busy, true))
        return;
    watch.pause.cancel();
    watch.waitingForThis = std::exchange(watch.waitingForNext, {});
    const auto work = [&client = watch.client](const std::stop_token& stop) {
        client.pace.stop = stop;
        return client.list();
    };
    watch.listing.start(work, [this, &watch](const TpuListing& listing) {
        receive(watch, listing);
        const auto tasks = std::exchange(watch.waitingForThis, {});
        const Duration interval = watch.status.target.pollInterval;
        watch.busy = false;
        watch.pause.start(
            watch.waitingForNext.empty()
                ? std::max(interval, std::min(longestPause, interval * (1 << std::min(watch.failures / 2, 8))))
                : 0s,
            [this, &watch] { list(watch); });
        onListed();
        for (const Task& task : tasks)
            task();
        releaseFirstWaiters();
    });
}

void NodeProvider::receive(Watch& watch, const TpuListing& listing) {
    TargetStatus& status = watch.status;
    auto before = std::exchange(watch.cards, {});
    for (const TpuNode& node : listing.nodes) {
        watch.cards.emplace(node.name, cardFor(node, status.target));
        if (const auto old = before.extract(node.name))
            noteChange(old.mapped(), &node);
    }
    for (auto& [name, card] : before) {
        if (listing.unreachable.contains("-") || listing.unreachable.contains(TpuName::parse(name).value().zone)) {
            card.stale = true;
            card.unknownBecause = card.unavailable = "cannot be reached";
            watch.cards.emplace(name, std::move(card));
        } else {
            noteChange(card, nullptr);
        }
    }

    const bool answered = listing.unreachable.empty();
    // One zone that is down is no reason to watch the others less often.
    watch.failures = answered || !listing.nodes.empty() ? 0 : watch.failures + 1;
    status.problem = answered ? std::nullopt : std::optional(listing.unreachable.begin()->second);
    status.polledAt = answered ? wallClock() : status.polledAt;
    status.nodeCount = std::ssize(watch.cards);
    status.queued = listing.queued;
}

void NodeProvider::noteChange(const SampledDevice& before, const TpuNode* now) {
    const Device& device = before.device;
    // These have alerts of their own.
    if (!device.node->isReady() ||
        (now && (now->isReady() || now->isDead() || now->state == "REPAIRING" || now->state == "UNKNOWN")))
        return;
    if (const auto expected = m_changesExpectedUntil.extract(device.id); expected && expected.mapped() > steadyClock())
        return;
    onEvent({.severity = Severity::Warning,
             .device = device.id,
             .kind = "tpu_left_ready",
             .message = fmt::format("{} was ready and is now {}.", device.label(), now ? now->stateText() : "gone"),
             .nextStep = "Pitwall did not ask for that. A preemption can look like this."});
}

std::vector<SampledDevice> NodeProvider::cards() const {
    std::vector<SampledDevice> all;
    // Two targets may list one node, which must still be one device.
    std::set<std::string_view> seen;
    for (const auto& [name, watch] : m_watches) {
        for (int index = 0; const auto& [id, card] : watch->cards) {
            if (seen.insert(id).second)
                all.emplace_back(card).device.index = index++;
        }
    }
    return all;
}

std::vector<TargetStatus> NodeProvider::statuses() const {
    std::vector<TargetStatus> all;
    for (const auto& [name, watch] : m_watches)
        all.push_back(watch->status);
    return all;
}

} // namespace pitwall
