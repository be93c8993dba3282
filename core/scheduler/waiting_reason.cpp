#include "core/display/job_notes.h"
#include "core/scheduler/scheduler.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::size_t maxObstaclesNamed = 3;

WaitingReason explainDevices(const ResourcePool& pool, const Demand& demand) {
    WaitingReason reason;
    std::vector<std::string> obstacles;
    std::map<JobId, int> heldBy;
    int free = 0;
    for (const PoolDevice& entry : pool.inventory().devices) {
        const Device& device = entry.device;
        if (!ResourcePool::suits(entry, demand))
            continue;
        const auto holders = pool.holdersOf(device.id);
        if (pool.hasRoom(entry, demand)) {
            ++free;
        } else if (!device.schedulable) {
            obstacles.push_back(device.label() + ' ' + device.unavailableReason.value_or("is unavailable"));
            std::ranges::copy(entry.blockingPids, std::back_inserter(reason.blockingPids));
        } else if (demand.gpuMemory && holders.size() != 1) {
            obstacles.push_back(fmt::format("{} has {} left", device.label(), formatBytes(pool.freeMemory(entry))));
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

    // Chips are granted in aligned runs, so enough may be free and still not fit.
    const char* scattered = free >= demand.devices ? " but not side by side" : "";
    const std::string share = demand.gpuMemory ? formatBytes(*demand.gpuMemory) + " on " : "";
    reason.sentence =
        fmt::format("Needs {}{}, {} free{}; {}.", share, demand.devicesText(), free, scattered, join(obstacles, "; "));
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
    const Demand& demand = demandOf(job);
    const Inventory& inventory = m_pool.inventory();
    const auto because = [](std::string sentence) { return WaitingReason{std::move(sentence)}; };

    if (entry->second.phase == Phase::Held)
        return because("Held until it is released.");
    if (entry->second.phase == Phase::Halted) {
        return because(fmt::format("The sweep halted after {} and no success. Release it to go on.",
                                   counted(batch.terms.haltAfter, "failure")));
    }
    if (const auto& parents = batch.unmetParents; !parents.empty()) {
        return because(fmt::format("Waits for job {}{} to succeed.", toString(*parents.begin()),
                                   parents.size() > 1 ? fmt::format(" and {} more", parents.size() - 1) : ""));
    }
    if (inventory.drained && !batch.terms.revocable)
        return because("This machine is drained. Resume it to start jobs.");
    if (!takesJobs() && !batch.terms.revocable)
        return because(inventory.cap.reason ? *inventory.cap.reason + '.'
                                            : fmt::format("At most {} jobs run at once.", inventory.cap.jobs));
    if (batch.isCapped())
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
    if (!devices)
        return explainDevices(m_pool, demand);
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
