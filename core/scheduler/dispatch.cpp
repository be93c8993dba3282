// Which waiting job starts next.
//
// Lines are served by priority, then in turn. A job that does not fit claims what it is waiting for, and later jobs
// may only borrow that. Lending stops once borrowers are all that stands in the claimant's way, so it waits for a
// finite set of jobs however wrong their estimates are.

#include "core/scheduler/scheduler.h"

#include <algorithm>
#include <limits>

namespace pitwall {
namespace {

/// The longest loan when nobody knows how long the claimant has to wait anyway.
constexpr Duration blindLoan = std::chrono::minutes(15);

} // namespace

void Scheduler::startAllThatFit(TimePoint now, Actions& actions) {
    while (m_hasInventory && startNext(now, actions)) {
    }
}

bool Scheduler::startNext(TimePoint now, Actions& actions) {
    m_claims.clear();
    m_claimedDevices.clear();
    constexpr Rank beforeAll{std::numeric_limits<int>::min(), 0};
    for (auto rank = nextLineAfter(beforeAll, now); rank; rank = nextLineAfter(*rank, now)) {
        for (const JobId job : recallableAbove(m_order.at(*rank))) {
            if (std::ranges::count(m_claims, job, &Claim::job) == 0)
                claimFor(job, demandOf(job));
        }
        if (startFrom(m_order.at(*rank), now, actions))
            return true;
    }
    return false;
}

bool Scheduler::startFrom(LineId id, TimePoint now, Actions& actions) {
    Line& line = m_lines.at(id);
    bool keepsTurn = false;
    const Demand* lastRefused = nullptr;
    std::size_t examined = 0;
    for (const JobId job : line.ready) {
        const BatchTerms& terms = batchOf(job).terms;
        if ((!terms.revocable && !takesJobs()) || terms.runsElsewhere || ++examined > (terms.isSweep ? 1 : lookAhead))
            break;
        const Demand& demand = demandOf(job);
        const bool repeats = lastRefused && *lastRefused == demand;
        if ((repeats && !terms.timeLimit && terms.family.empty()) || standsBack(job))
            continue;

        ++m_effort;
        if (auto run = place(job, now)) {
            if (!keepsTurn)
                sendToBack(id, line);
            actions.emplace_back(StartJob{job, run->devices});
            occupy(job, std::move(*run));
            setPhase(job, Phase::Active);
            return true;
        }
        // What a job waits for is not ours to give when it is a lost card or someone else's process.
        if (!repeats && m_pool.fitsWhenEmpty(demand)) {
            claimFor(job, demand);
            // A later job that slips past must not use up the turn that this one is waiting for.
            keepsTurn = true;
        }
        lastRefused = &demand;
    }
    return false;
}

std::optional<Scheduler::ActiveRun> Scheduler::place(JobId job, TimePoint now) {
    const Demand& demand = demandOf(job);
    if (!m_pool.hostHasRoom(demand))
        return std::nullopt;
    auto devices = m_pool.chooseDevices(demand, m_claimedDevices);
    if (!devices && !m_claimedDevices.empty())
        devices = m_pool.chooseDevices(demand);
    if (!devices)
        return std::nullopt;

    ActiveRun run{std::move(*devices), now};
    for (Claim& claim : m_claims) {
        const bool borrows =
            (claim.host && demand.needsHost()) ||
            std::ranges::any_of(run.devices, [&](const std::string& id) { return claim.devices.contains(id); });
        if (!borrows)
            continue;
        const auto end = plannedEnd(job, run, now);
        if (!end || *end > lendUntil(claim, now))
            return std::nullopt;
        run.backfilled = true;
    }
    return run;
}

void Scheduler::claimFor(JobId job, const Demand& demand) {
    // CPUs are claimed only when the devices are there or on their way, so that CPU jobs never wait for a GPU.
    const bool hostIsFree = std::ranges::none_of(m_claims, &Claim::host);
    Claim claim{.job = job,
                .host = hostIsFree && demand.needsHost() &&
                        (m_displaced.contains(job) || m_pool.chooseDevices(demand, m_claimedDevices))};
    for (const PoolDevice& entry : m_pool.inventory().devices) {
        if (ResourcePool::suits(entry, demand) && m_claimedDevices.insert(entry.device.id).second)
            claim.devices.insert(entry.device.id);
    }
    if (claim.host || !claim.devices.empty())
        m_claims.push_back(std::move(claim));
}

bool Scheduler::isAwaited(const DeviceIds& devices) const {
    return std::ranges::any_of(devices, [this](const std::string& id) { return m_claimedDevices.contains(id); });
}

std::optional<JobId> Scheduler::claimantAheadOf(const BatchTerms& terms) const {
    if (!m_pool.chooseDevices(terms.demand))
        return std::nullopt;
    DeviceSet claimed;
    for (const Claim& claim : m_claims) {
        if (batchOf(claim.job).line.priority < terms.priority)
            break;
        claimed.insert(claim.devices.begin(), claim.devices.end());
        if (!m_pool.chooseDevices(terms.demand, claimed))
            return claim.job;
    }
    return std::nullopt;
}

TimePoint Scheduler::lendUntil(Claim& claim, TimePoint now) const {
    if (!claim.lendUntil)
        claim.lendUntil = lendingDeadline(claim, now);
    return *claim.lendUntil;
}

TimePoint Scheduler::lendingDeadline(const Claim& claim, TimePoint now) const {
    // A job that has given way must not borrow its place back.
    if (isMakingRoom())
        return TimePoint::min();
    const Demand& demand = demandOf(claim.job);
    ResourcePool future = m_pool;
    std::multimap<TimePoint, JobId> ends;
    for (const auto& [job, run] : m_active) {
        if (run.backfilled)
            future.release(job);
        else if (const auto end = plannedEnd(job, run, now))
            ends.emplace(*end, job);
    }
    if (future.fits(demand))
        return TimePoint::min();
    for (const auto& [end, job] : ends) {
        future.release(job);
        if (future.fits(demand))
            return end;
    }
    return now + blindLoan;
}

std::optional<TimePoint> Scheduler::expectedEnd(JobId job, const ActiveRun& run, TimePoint now) const {
    const BatchTerms& terms = batchOf(job).terms;
    if (const auto& reported = run.reportedEnd)
        return std::max(now, terms.timeLimit ? std::min(*reported, run.startedAt + *terms.timeLimit) : *reported);
    if (!m_throughput.knows(terms.family))
        return std::nullopt;
    const auto length =
        m_throughput.expectedTime(terms.family, m_pool.hardwareOf(run.devices), m_entries.at(job).workload);
    if (!length || now > run.startedAt + *length * 3 / 2 + std::chrono::seconds(2))
        return std::nullopt;
    return std::max(now, run.startedAt + std::min(*length, terms.timeLimit.value_or(*length)));
}

std::optional<TimePoint> Scheduler::plannedEnd(JobId job, const ActiveRun& run, TimePoint now) const {
    const auto limit = batchOf(job).terms.timeLimit;
    const auto expected = expectedEnd(job, run, now);
    return expected || !limit ? expected : std::optional(run.startedAt + *limit);
}

} // namespace pitwall
