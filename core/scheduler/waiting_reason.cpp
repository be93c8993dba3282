#include "core/display/job_notes.h"
#include "core/scheduler/scheduler.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::size_t maxObstaclesNamed = 3;

WaitingReason because(std::string sentence) {
    return {std::move(sentence)};
}

/// Why enough devices are free and still do not make a group.
std::string whyApart(const std::vector<const Device*>& free, const Demand& demand) {
    if (demand.kind == DeviceKind::Tpu)
        return " but not side by side";
    for (const Device* device : free) {
        for (const Device* other : free) {
            if (demand.copiesBetweenPeers && std::ranges::count(device->brokenPeers, other->id) > 0)
                return fmt::format(", but copies between {} and {} come out wrong ('pitwall return {}' overrules that)",
                                   device->label(), other->label(), device->number());
        }
    }
    return " but not of one vendor";
}

/// In a container a job's own process cannot be told from a stranger's, and is not to be blamed beside that job.
bool hasOnlyUnseenUsers(const PoolDevice& entry) {
    return !entry.blockingPids.empty() &&
           std::ranges::none_of(entry.device.readings.knownProcesses(),
                                [](const DeviceProcess& process) { return process.isForeign() && process.name; });
}

std::string otherVendorAdvice(const ResourcePool& pool, const Demand& demand) {
    for (const PoolDevice& entry : pool.inventory().devices) {
        const Device& device = entry.device;
        if (!demand.gpuType && demand.kind == DeviceKind::Gpu && demand.devices < entry.fewestCards && device.vendor &&
            pool.hasRoom(entry, demand))
            return fmt::format(" {} is free for a job with --gpu-type {}.", device.label(), nameOf(*device.vendor));
    }
    return {};
}

WaitingReason explainDevices(const ResourcePool& pool, const Demand& demand) {
    WaitingReason reason;
    std::vector<std::string> obstacles;
    std::map<JobId, int> heldBy;
    std::vector<const Device*> free;
    std::optional<std::string> remedy;
    for (const PoolDevice& entry : pool.inventory().devices) {
        const Device& device = entry.device;
        if (!ResourcePool::suits(entry, demand))
            continue;
        const auto holders = pool.holdersOf(device.id);
        // Memory that nothing explains may likewise be the holder's.
        const bool blamesHolder = !holders.empty() && (entry.takesShares || hasOnlyUnseenUsers(entry));
        if (pool.hasRoom(entry, demand)) {
            free.push_back(&device);
        } else if (!device.schedulable && !blamesHolder && !(entry.takesShares && demand.gpuMemory)) {
            obstacles.push_back(device.label() + ' ' + device.unavailableReason.value_or("is unavailable"));
            std::ranges::copy(entry.blockingPids, std::back_inserter(reason.blockingPids));
            if (!remedy && device.isGpu() && (device.quarantined || entry.takesShares))
                remedy = device.nextStep;
        } else if (demand.gpuMemory && holders.size() != 1) {
            const Bytes left = entry.hostBudget
                                   ? std::clamp<Bytes>(pool.freeHostMemory() - demand.memory, 0, pool.freeMemory(entry))
                                   : pool.freeMemory(entry);
            obstacles.push_back(fmt::format("{} has {} left", device.label(), formatBytes(left)));
        } else {
            for (const JobId holder : holders)
                ++heldBy[holder];
        }
    }
    for (const auto& [job, count] : heldBy)
        obstacles.push_back(fmt::format("job {} holds {}", toString(job), count));
    if (obstacles.size() > maxObstaclesNamed) {
        obstacles.resize(maxObstaclesNamed);
        obstacles.emplace_back("and more");
    }

    const std::string share = demand.gpuMemory ? formatBytes(*demand.gpuMemory) + " on " : "";
    obstacles.insert(obstacles.begin(), fmt::format("Needs {}{}, {} free{}", share, demand.devicesText(), free.size(),
                                                    std::ssize(free) >= demand.devices ? whyApart(free, demand) : ""));
    reason.sentence = join(obstacles, "; ") + '.' + (remedy ? ' ' + *remedy : "") + otherVendorAdvice(pool, demand);
    if (!reason.blockingPids.empty())
        reason.sentence += ignoreAdvice(reason.blockingPids.front());
    return reason;
}

std::string explainHost(const ResourcePool& pool, const Demand& demand) {
    if (demand.milliCpus > 0 && demand.milliCpus > pool.freeMilliCpus()) {
        return fmt::format("Needs {}, {:g} free.", formatCpus(static_cast<double>(demand.milliCpus) / 1000),
                           static_cast<double>(std::max<std::int64_t>(pool.freeMilliCpus(), 0)) / 1000);
    }
    return fmt::format("Needs {} of memory, {} unreserved.", formatBytes(demand.memory),
                       formatBytes(std::max<Bytes>(pool.freeHostMemory(), 0)));
}

} // namespace

std::optional<WaitingReason> Scheduler::explain(JobId job) const {
    const auto entry = m_entries.find(job);
    if (entry == m_entries.end() || entry->second.phase == Phase::Active)
        return std::nullopt;
    const BatchState& batch = batchOf(job);
    const BatchTerms& terms = batch.terms;

    if (entry->second.phase == Phase::Held)
        return because("Held until it is released.");
    if (entry->second.phase == Phase::Halted && m_tallies.at(terms.id).succeeded > 0) {
        return because(fmt::format("The sweep halted after {} in a row failed at once. Release it to go on.",
                                   terms.haltInARow > 0 ? counted(terms.haltInARow, "run") : "runs"));
    }
    if (entry->second.phase == Phase::Halted) {
        return because(fmt::format("The sweep halted after {} and no success. Release it to go on.",
                                   terms.haltAfter > 0 ? counted(terms.haltsAt.value_or(terms.haltAfter), "failure")
                                                       : "failures"));
    }
    if (const auto& parents = batch.unmetParents; !parents.empty()) {
        return because(fmt::format("Waits for job {}{} to succeed.", toString(*parents.begin()),
                                   parents.size() > 1 ? fmt::format(" and {} more", parents.size() - 1) : ""));
    }
    if (batch.isDelayed)
        return because(fmt::format("Begins at {}.", formatLocalTime(terms.notBefore.value_or(m_now))));
    if (batch.isPaused)
        return because("It is being edited.");
    if (const auto displaced = m_displaced.find(job); displaced != m_displaced.end()) {
        for (const JobId victim : displaced->second) {
            if (m_active.contains(victim) && m_active.at(victim).givesWay)
                return because(fmt::format("Starts once job {} has saved and given way.", toString(victim)));
        }
    }
    if (terms.choice.empty() || isCapped(terms))
        return explainRoom(job);
    WaitingReason reason = terms.runsElsewhere ? WaitingReason() : explainRoom(job);
    reason.sentence.insert(0,
                           fmt::format("Waits for room on {}.{}", terms.choice, terms.runsElsewhere ? "" : " Here: "));
    return reason;
}

WaitingReason Scheduler::explainRoom(JobId job) const {
    const BatchState& batch = batchOf(job);
    const Demand& demand = demandOf(job);
    const Inventory& inventory = m_pool.inventory();
    if (inventory.drained && !batch.terms.revocable)
        return because("This machine is drained. Resume it to start jobs.");
    if (!takesJobs() && !batch.terms.revocable)
        return because(inventory.cap.reason ? *inventory.cap.reason + '.'
                                            : fmt::format("At most {} jobs run at once.", inventory.cap.jobs));
    if (isCapped(batch.terms))
        return because(fmt::format("The sweep runs {} at a time.", batch.terms.maxParallel));
    if (const auto target = inventory.targets.find(demand.target.value_or(""));
        target != inventory.targets.end() && target->second && !m_pool.chooseDevices(demand))
        return because(*target->second);
    if (demand.devices > 0 && demand.kind == DeviceKind::Gpu && inventory.driverProblem)
        return because(*inventory.driverProblem);
    if (const auto never = m_pool.whyNever(demand))
        return because(
            fmt::format("It no longer fits: {}{}", never->message, never->message.ends_with('.') ? "" : "."));
    const auto devices = m_pool.chooseDevices(demand);
    if (!devices) {
        WaitingReason reason = explainDevices(m_pool, demand);
        if (const auto ahead = barToPreemption(job))
            reason.sentence += fmt::format(" It pre-empts nothing, as job {} is ahead in line.", toString(*ahead));
        return reason;
    }
    if (!m_pool.hostHasRoom(demand))
        return because(explainHost(m_pool, demand));

    for (const Claim& claim : m_claims) {
        const bool wantsSame = devices->empty() ? claim.host : claim.devices.contains(devices->front());
        if (claim.job != job && (wantsSame || (claim.host && demand.needsHost()))) {
            return because(fmt::format("Job {} is ahead in line and needs the same {}.", toString(claim.job),
                                       wantsSame && !devices->empty()
                                           ? (demand.kind == DeviceKind::Gpu ? "GPUs" : "TPUs")
                                           : "CPUs or memory"));
        }
    }
    return because("Earlier jobs are ahead in line.");
}

} // namespace pitwall
