#include "core/display/target_load.h"

namespace pitwall {
namespace {

constexpr std::size_t mostNodesNamed = 3;

std::string someOf(const std::vector<std::string>& names) {
    const auto named = static_cast<std::ptrdiff_t>(std::min(names.size(), mostNodesNamed));
    return join({names.begin(), names.begin() + named}, ", ") +
           (names.size() > mostNodesNamed ? fmt::format(" and {} more", names.size() - mostNodesNamed) : "");
}

const DeviceProcess* outsiderOn(const Device& device) {
    const auto& processes = device.readings.knownProcesses();
    const auto found = std::ranges::find_if(processes, &DeviceProcess::isForeign);
    return found == processes.end() ? nullptr : &*found;
}

} // namespace

bool isFreeFor(const Device& device, const JobSpec& spec, const std::optional<std::string>& partition) {
    const auto has = [name = lowercased(device.name)](const std::string& word) { return mentions(name, word); };
    const auto isIn = [&](const std::string& name) { return std::ranges::count(device.nodePartitions, name) > 0; };
    const std::string type = lowercased(spec.resources.gpuType.value_or(""));
    // A Kubernetes resource, such as amd.com/gpu, names a vendor.
    const bool isOfType = device.vendor &&
                          type.starts_with(enumNames(Vendor{}).at(static_cast<std::size_t>(*device.vendor))) &&
                          !mentions(type, " ");
    return device.isGpu() && device.isFree() && (isOfType || std::ranges::all_of(split(type, ' '), has)) &&
           (!partition || device.nodePartitions.empty() || std::ranges::any_of(split(*partition, ','), isIn));
}

bool isHeld(const Device& device) {
    return !device.jobs.empty() || device.heldUnseen || outsiderOn(device);
}

std::string IdleHolder::text() const {
    std::vector<std::string> nodes;
    for (const Device* card : cards) {
        if (card->host && card->host != card->target && (nodes.empty() || nodes.back() != card->host))
            nodes.push_back(*card->host);
    }
    const char* noun = cards.front()->isGpu() ? "GPU" : "chip";
    return fmt::format("{}{}, idle for {}",
                       std::ssize(cards) < cardsHeld
                           ? fmt::format("{} of its {}", cards.size(), counted(cardsHeld, noun))
                           : counted(cardsHeld, noun),
                       nodes.empty() ? "" : " on " + someOf(nodes), formatDuration(idle));
}

TargetLoad TargetLoad::of(const std::vector<const Device*>& devices, const JobFinder& findJob, TimePoint now,
                          Duration patience) {
    TargetLoad load{.total = std::ssize(devices)};
    double summedLoad = 0;
    // By job, or else by process.
    std::map<std::pair<JobId, int>, IdleHolder> holders;
    for (const Device* device : devices) {
        if (device->source)
            load.sources.insert(*device->source);
        load.free += device->isFree() && !isHeld(*device) ? 1 : 0;
        if (!isHeld(*device))
            continue;
        ++load.allocated;
        load.unread += device->readings.utilizationPercent ? 0 : 1;
        const DeviceProcess* outsider = outsiderOn(*device);
        IdleHolder& holder = holders[{device->jobs.empty() ? JobId{} : device->jobs.front(),
                                      device->jobs.empty() && outsider ? outsider->pid : 0}];
        ++holder.cardsHeld;
        if (device->idleSince <= now - patience && device->idleSince) {
            holder.cards.push_back(device);
        } else if (device->readings.utilizationPercent > 0) {
            ++load.working;
            summedLoad += device->readings.utilizationPercent.value_or(0);
        }
    }
    for (auto& [key, holder] : holders) {
        if (holder.cards.empty())
            continue;
        TimePoint since = std::ranges::max(holder.cards, {}, &Device::idleSince)->idleSince.value_or(now);
        if (const auto job = key.first == JobId{} ? std::nullopt : findJob(key.first)) {
            holder.job = key.first;
            holder.owner = job->owner;
            since = std::max(since, job->startedAt.value_or(now));
        } else if (const DeviceProcess* process = outsiderOn(*holder.cards.front())) {
            holder.name = process->name.value_or("a process");
            holder.owner = process->owner.value_or("");
            since = std::max(since, now - process->idle.value_or(now - since));
        } else {
            holder.name = "Jobs that you cannot see";
            holder.cardsHeld = std::ssize(holder.cards);
        }
        if ((holder.idle = now - since) < patience)
            continue;
        load.idle += std::ssize(holder.cards);
        load.idleHolders.push_back(std::move(holder));
    }
    std::ranges::stable_sort(load.idleHolders, std::greater(),
                             [](const IdleHolder& holder) { return holder.idle * std::ssize(holder.cards); });
    if (load.working > 0)
        load.meanLoadPercent = summedLoad / static_cast<double>(load.working);
    return load;
}

std::string whereItFits(const JobSpec& spec, const Machine& machine, std::optional<JobId> behind) {
    const int gpus = spec.resources.gpus;
    if (gpus == 0 || spec.resources.gpuMemoryBytes)
        return {};
    std::map<std::string, std::optional<std::string>> partitions{{std::string(localTarget), {}}};
    for (const TargetStatus& status : machine.targets) {
        const auto& chosen = status.target.name == spec.targetName() ? spec.cluster.partition : std::nullopt;
        if (status.polledAt && !status.problem && !status.noJobsReason)
            partitions[status.target.name] = chosen ? chosen : status.target.defaults.partition;
    }
    std::map<std::string, std::map<std::string, int>> free;
    for (const Device& device : machine.devices) {
        if (const auto partition = partitions.find(device.target);
            partition != partitions.end() && isFreeFor(device, spec, partition->second))
            ++free[device.target][device.host.value_or(device.target)];
    }

    const std::string here =
        behind ? fmt::format("this machine, but job {} is ahead in line", toString(*behind)) : "this machine";
    std::vector<std::string> places;
    bool fitsWhereAimed = false;
    for (const auto& [target, byNode] : free) {
        std::vector<std::string> nodes;
        for (const auto& [node, count] : byNode) {
            if (count >= gpus)
                nodes.push_back(node);
        }
        if (std::ssize(nodes) < std::max(spec.cluster.nodes, 1))
            continue;
        const bool isAimedAt = std::ranges::count(split(spec.targetName(), ','), target) > 0;
        fitsWhereAimed |= isAimedAt;
        places.insert(isAimedAt ? places.begin() : places.end(), target == localTarget ? here
                                                                 : nodes.front() == target
                                                                     ? target
                                                                     : fmt::format("{} ({})", target, someOf(nodes)));
    }
    const std::string wanted =
        counted(gpus, "GPU") + (spec.cluster.nodes > 1 ? fmt::format(" on each of {} nodes", spec.cluster.nodes) : "");
    if (places.empty())
        return fmt::format("No room for {} anywhere now, so it would wait.", wanted);
    return fmt::format("{} for {} now on {}.",
                       fitsWhereAimed ? "Room"
                                      : fmt::format("It would wait on {}. There is room",
                                                    spec.target ? spec.targetName() : "this machine"),
                       wanted, join(places, "; "));
}

} // namespace pitwall
