// Which running jobs give way to waiting ones.
//
// The first jobs in line are laid out on the machine as it will be once all that is stopping has gone. One that does
// not fit there pre-empts jobs of a lower priority, but only if it then does. As priorities only fall along such a
// chain, and nothing is lent while a job gives way, there is no loop.

#include "core/scheduler/scheduler.h"

#include <algorithm>
#include <bit>

namespace pitwall {
namespace {

/// Of up to so many candidates every subset is weighed. More are spared one by one, which leaves none that is not
/// needed.
constexpr std::size_t mostSearched = 10;

struct Victim {
    JobId job{};
    const Demand* demand = nullptr;
    const DeviceIds* devices = nullptr;
    int priority = 0;
    /// The device-time of its present attempt.
    Duration lostWork{};
};

using Victims = std::vector<Victim>;
using FitsWithout = std::function<bool(const Victims&)>;

Victims bestSubset(const Victims& candidates, const FitsWithout& fitsWithout) {
    std::vector<std::tuple<int, std::int64_t, Duration, unsigned>> subsets;
    const auto membersOf = [&](unsigned subset) {
        Victims members;
        for (; subset != 0; subset &= subset - 1)
            members.push_back(candidates[static_cast<std::size_t>(std::countr_zero(subset))]);
        return members;
    };
    for (unsigned subset = 1; subset < 1U << candidates.size(); ++subset) {
        Duration lost{};
        std::int64_t priorities = 0;
        for (const Victim& victim : membersOf(subset)) {
            priorities += victim.priority;
            lost += victim.lostWork;
        }
        subsets.emplace_back(std::popcount(subset), priorities, lost, subset);
    }
    std::ranges::sort(subsets);
    for (const auto& [count, priorities, lost, subset] : subsets) {
        if (Victims members = membersOf(subset); fitsWithout(members))
            return members;
    }
    return {};
}

/// Leaves out the priorities that can be done without. Such a victim would go on to pre-empt the lower ones itself.
void keepLowestPriorities(Victims& candidates, const FitsWithout& fitsWithout) {
    std::ranges::stable_sort(candidates, {}, &Victim::priority);
    for (auto end = candidates.begin(); end != candidates.end();) {
        end = std::ranges::upper_bound(candidates, end->priority, {}, &Victim::priority);
        if (end != candidates.end() && fitsWithout({candidates.begin(), end}))
            return void(candidates.erase(end, candidates.end()));
    }
}

} // namespace

bool Scheduler::Prospect::fits(const Demand& demand) const {
    return !(hostIsClaimed && demand.needsHost()) && pool.hostHasRoom(demand) && pool.chooseDevices(demand, claimed);
}

bool Scheduler::isMakingRoom() const {
    return std::ranges::any_of(m_active, [](const auto& entry) { return entry.second.givesWay; });
}

std::optional<int> Scheduler::lowestYielding() const {
    std::optional<int> lowest;
    for (const auto& [job, run] : m_active) {
        if (run.yieldsAbove && (!lowest || run.yieldsAbove < lowest))
            lowest = run.yieldsAbove;
    }
    return takesJobs() ? lowest : std::nullopt;
}

std::optional<JobId> Scheduler::barToPreemption(JobId job) const {
    const int priority = batchOf(job).terms.priority;
    for (const Claim& claim : m_claims) {
        if (claim.job == job || batchOf(claim.job).line.priority < priority || m_displaced.contains(claim.job))
            break;
        const auto isWanted = [&](const PoolDevice& entry) {
            return claim.devices.contains(entry.device.id) && ResourcePool::suits(entry, demandOf(job));
        };
        if (lowestYielding().value_or(priority) < priority && std::ranges::any_of(m_pool.inventory().devices, isWanted))
            return claim.job;
    }
    return std::nullopt;
}

Scheduler::Prospect Scheduler::prospectNow() const {
    Prospect prospect{m_pool};
    for (const auto& [job, run] : m_active) {
        if (run.isStopping)
            prospect.pool.release(job);
    }
    return prospect;
}

std::vector<JobId> Scheduler::chooseVictims(const Prospect& prospect, const BatchTerms& terms, const Demand& demand,
                                            JobId claimant, TimePoint now) const {
    DeviceSet suitable;
    for (const PoolDevice& entry : m_pool.inventory().devices) {
        if (ResourcePool::suits(entry, demand))
            suitable.insert(entry.device.id);
    }
    const bool lacksHost = !prospect.pool.hostHasRoom(demand);
    const auto displaced = m_displaced.find(claimant);
    Victims candidates;
    for (const auto& [job, run] : m_active) {
        const bool isInTheWay =
            (lacksHost && demandOf(job).needsHost()) ||
            std::ranges::any_of(run.devices, [&](const std::string& id) { return suitable.contains(id); });
        if (run.yieldsAbove && run.yieldsAbove < terms.priority && isInTheWay && batchOf(job).terms.id != terms.id &&
            !prospect.victims.contains(job) && (displaced == m_displaced.end() || !displaced->second.contains(job)))
            candidates.push_back({job, &demandOf(job), &run.devices, *run.yieldsAbove,
                                  (now - run.startedAt) * std::max<std::int64_t>(std::ssize(run.devices), 1)});
    }
    const auto without = [&](const Victims& victims) {
        Prospect trial = prospect;
        for (const Victim& victim : victims)
            trial.pool.release(victim.job);
        return trial;
    };
    const FitsWithout fitsWithout = [&](const Victims& victims) { return without(victims).fits(demand); };
    if (candidates.empty() || !fitsWithout(candidates))
        return {};
    keepLowestPriorities(candidates, fitsWithout);

    std::vector<JobId> chosen;
    if (candidates.size() <= mostSearched) {
        std::ranges::transform(bestSubset(candidates, fitsWithout), std::back_inserter(chosen), &Victim::job);
        return chosen;
    }
    // Those that free the least are spared first, and among their like those with the most to lose.
    std::ranges::sort(candidates, {}, [&](const Victim& victim) {
        return std::tuple(victim.devices->size(), lacksHost ? victim.demand->milliCpus : 0, -victim.priority,
                          -victim.lostWork);
    });
    Prospect trial = without(candidates);
    for (const Victim& victim : candidates) {
        trial.pool.reserve(victim.job, *victim.demand, *victim.devices);
        if (!trial.fits(demand))
            trial.pool.release(chosen.emplace_back(victim.job));
    }
    return chosen;
}

void Scheduler::keepFor(const Demand& demand, Prospect& prospect) const {
    prospect.hostIsClaimed |= demand.needsHost() && prospect.pool.chooseDevices(demand, prospect.claimed);
    for (const PoolDevice& entry : m_pool.inventory().devices) {
        if (ResourcePool::suits(entry, demand))
            prospect.claimed.insert(entry.device.id);
    }
}

std::vector<PreemptJob> Scheduler::planAbove(int priority, Prospect& prospect, TimePoint now) const {
    std::vector<PreemptJob> plan;
    std::size_t examined = 0;
    std::map<BatchId, std::int64_t> starts;
    for (auto next = m_order.begin(); next != m_order.end() && next->second.priority > priority; ++next) {
        for (const JobId job : recallableAbove(next->second))
            keepFor(demandOf(job), prospect);
        for (const JobId job : m_lines.at(next->second).ready) {
            const BatchTerms& terms = batchOf(job).terms;
            const Demand& demand = demandOf(job);
            if (++examined > lookAhead)
                return plan;
            if (terms.revocable || terms.runsElsewhere || isCapped(terms, starts[terms.id]))
                break;
            const bool needsRoom = !standsBack(job) && !prospect.fits(demand) &&
                                   (terms.choice.empty() || m_sought.inVain.contains(terms.id));
            for (const JobId victim :
                 needsRoom ? chooseVictims(prospect, terms, demand, job, now) : std::vector<JobId>()) {
                prospect.pool.release(victim);
                prospect.victims.insert(victim);
                plan.push_back({victim, job});
            }
            if (prospect.fits(demand)) {
                prospect.pool.reserve(job, demand, prospect.pool.chooseDevices(demand, prospect.claimed).value());
                ++starts[terms.id];
                continue;
            }
            // It would claim whatever a later job had cleared.
            if (m_pool.fitsWhenEmpty(demand))
                keepFor(demand, prospect);
            if (terms.isSweep)
                break;
        }
    }
    return plan;
}

void Scheduler::makeRoom(TimePoint now, Actions& actions) {
    const auto lowest = m_hasInventory && !m_order.empty() ? lowestYielding() : std::nullopt;
    if (!lowest || highestPriority() <= lowest)
        return;
    Prospect prospect = prospectNow();
    for (const PreemptJob& preemption : planAbove(*lowest, prospect, now)) {
        ActiveRun& run = m_active.at(preemption.job);
        run.yieldsAbove.reset();
        run.isStopping = run.givesWay = true;
        m_displaced[preemption.claimant].insert(preemption.job);
        actions.emplace_back(preemption);
    }
}

void Scheduler::letOthersFirst(JobId job, const DeviceIds& freed, Actions& actions) {
    setPhase(job, Phase::Held);
    startAllThatFit(m_now, actions);
    for (const Claim& claim : m_claims) {
        // Of a sweep only the first run is weighed, so one that stood back for another would keep that out too.
        if (!freed.empty() && claim.devices.contains(freed.front()) && m_pool.holdersOf(freed.front()).empty() &&
            batchOf(claim.job).terms.id != batchOf(job).terms.id)
            m_standsBackFor[job] = claim.job;
    }
}

bool Scheduler::standsBack(JobId job) const {
    const auto found = m_standsBackFor.find(job);
    if (found == m_standsBackFor.end() || !m_entries.contains(found->second))
        return false;
    const BatchState& other = batchOf(found->second);
    const auto line = m_lines.find(other.line);
    // One that stands back itself claims nothing, and two could wait for each other.
    return line != m_lines.end() && line->second.ready.contains(found->second) &&
           !m_standsBackFor.contains(found->second) && m_pool.fitsWhenEmpty(demandOf(found->second));
}

std::vector<JobId> Scheduler::victimsOf(const BatchTerms& terms, std::int64_t runs, TimePoint now) const {
    if (!lowestYielding() || terms.revocable || terms.runsElsewhere)
        return {};
    Prospect prospect = prospectNow();
    planAbove(terms.priority - 1, prospect, now);
    for (const JobId job : recallableAbove(lineOf(terms)))
        keepFor(demandOf(job), prospect);
    std::vector<JobId> all;
    runs = std::min<std::int64_t>({runs, terms.maxParallel > 0 ? terms.maxParallel : runs, lookAhead});
    for (std::int64_t run = 1; run <= runs; ++run) {
        for (const JobId victim : prospect.fits(terms.demand) ? std::vector<JobId>()
                                                              : chooseVictims(prospect, terms, terms.demand, {}, now)) {
            prospect.pool.release(all.emplace_back(victim));
            prospect.victims.insert(victim);
        }
        if (!prospect.fits(terms.demand))
            break;
        prospect.pool.reserve(JobId{-run}, terms.demand,
                              prospect.pool.chooseDevices(terms.demand, prospect.claimed).value());
    }
    return all;
}

} // namespace pitwall
