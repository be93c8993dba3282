#include "tests/support/checks.h"
#include "tests/support/scheduler_rig.h"

#include <algorithm>
#include <rapidcheck.h>

using namespace pitwall;
using namespace pitwall::test;

namespace {

constexpr int gpuCount = 4;
constexpr int cpuCount = 8;

int pick(int from, int below) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(from, below));
}

/// Drives a scheduler at random, and checks each of its actions against a ledger of its own.
class Auditor {
public:
    void step() {
        m_rig.now += std::chrono::seconds(pick(0, 120));
        const std::vector someJob{JobId{pick(1, static_cast<int>(m_rig.lastJob) + 2)}};
        switch (pick(0, 13)) {
        case 0:
            return send(KillRequested{someJob});
        case 1:
            return hold(someJob.front());
        case 2:
            return send(ReleaseRequested{someJob});
        case 3:
            m_inventory.devices[static_cast<std::size_t>(pick(0, gpuCount))].device.schedulable = pick(0, 3) != 0;
            m_inventory.drained = pick(0, 6) == 0;
            return send(InventoryChanged{m_inventory});
        case 4:
        case 5:
        case 6:
            return endOne(static_cast<Ending>(std::max(0, pick(-3, 6))));
        case 7:
            return edit(someJob.front());
        case 8:
            if (pick(0, 2) == 0)
                return send(RoomSought{{BatchId{m_rig.lastBatch}, BatchId{m_rig.lastBatch - 1}}, {someJob.front()}});
            return send(JobPlaced{someJob.front(), {"far"}});
        case 9:
            return letOneGiveWay();
        default:
            return submit(randomTerms(), pick(0, 4) == 0 ? pick(2, 7) : 1, pick(0, 4) == 0 ? someJob.front() : JobId{});
        }
    }

    /// With the machine whole and nothing held, the queue must drain.
    void drain() {
        send(InventoryChanged{m_inventory = machineWith(gpuCount, cpuCount)});
        releaseAll();
        m_rig.now += std::chrono::days(1);
        while (placeAll(), !m_running.empty())
            m_givingWay.empty() ? endOne(Ending::Succeeded) : letOneGiveWay();
        RC_ASSERT(m_jobs.empty());
        RC_ASSERT(m_rig.unfinished() == 0);
    }

    /// A job that wants the whole machine must start although new work keeps coming.
    void outlastAStream() {
        send(InventoryChanged{m_inventory = machineWith(gpuCount, cpuCount)});
        submit({.demand = {.devices = gpuCount, .milliCpus = std::int64_t{cpuCount} * 1000}}, 1, {});
        const JobId wide{m_rig.lastJob};
        // The backlog is topped up but kept bounded, since with ever more sweeps each turn would take ever longer.
        const std::size_t backlog = m_jobs.size() + 10;
        const std::size_t patience = 4 * backlog * backlog;
        for (std::size_t round = 0; !m_running.contains(wide); ++round) {
            RC_ASSERT(round < patience);
            BatchTerms terms = randomTerms();
            terms.priority = std::min(terms.priority, 0);
            if (m_jobs.size() < backlog)
                submit(terms, pick(1, 3), {});
            if (!m_running.contains(wide))
                m_givingWay.empty() ? endOne(Ending::Succeeded) : letOneGiveWay();
        }
    }

private:
    struct Known {
        BatchTerms terms;
        std::optional<JobId> parent;
        bool held = false;
        int attempt = 1;
        int preemptions = 0;
        bool isElsewhere = false;

        bool isRevocable() const { return terms.revocable || isElsewhere; }
    };

    static BatchTerms randomTerms() {
        BatchTerms terms{.priority = pick(0, 5) == 0 ? pick(-1, 2) : 0,
                         .retries = pick(0, 2),
                         .maxParallel = pick(0, 3),
                         .haltAfter = pick(0, 3)};
        terms.demand = {.devices = pick(0, gpuCount + 1),
                        .milliCpus = std::int64_t{pick(0, 5)} * 1000,
                        .memory = pick(0, 4) * 40 * gibibyte};
        if (terms.demand.devices > 0 && pick(0, 3) == 0)
            terms.demand.gpuMemory = pick(10, 60) * gibibyte;
        if (terms.demand.devices == 1 && pick(0, 4) == 0)
            terms.demand.allowed = {std::to_string(pick(0, gpuCount))};
        if (pick(0, 2) == 0)
            terms.timeLimit = std::chrono::seconds(pick(1, 1200));
        terms.family = pick(0, 2) == 0 ? "shared" : "";
        terms.revocable = pick(0, 5) == 0;
        terms.preemptible = !terms.revocable && pick(0, 2) == 0;
        terms.haltInARow = pick(0, 3);
        if (!terms.revocable && pick(0, 4) == 0) {
            terms.choice = "local or far";
            terms.runsElsewhere = pick(0, 3) == 0;
        }
        if (terms.revocable)
            terms.demand = {};
        return terms;
    }

    /// A job that waits gets any terms at all, and one that has started a new limit.
    void edit(JobId id) {
        if (!m_jobs.contains(id))
            return;
        Known& job = m_jobs.at(id);
        BatchTerms terms = m_running.contains(id) ? job.terms : randomTerms();
        terms.id = job.terms.id;
        terms.isSweep = job.terms.isSweep;
        terms.maxParallel = job.terms.maxParallel;
        terms.timeLimit = std::chrono::seconds(pick(1, 1200));
        if (!m_running.contains(id) && pick(0, 4) == 0)
            terms.frontAt = std::max(terms.priority, m_rig.scheduler.highestPriority().value_or(0));
        if (!m_running.contains(id) && pick(0, 4) == 0)
            terms.notBefore = m_rig.now + std::chrono::seconds(pick(0, 600));
        if (const JobId parent{pick(1, static_cast<int>(m_rig.lastJob) + 1)};
            !m_running.contains(id) && m_jobs.contains(parent) && pick(0, 3) == 0 &&
            !m_rig.scheduler.firstAwaited({parent}, {id}))
            job.parent = parent;
        job.terms = terms;
        m_rig.revise(terms, {numberOf(id)},
                     job.parent && m_jobs.contains(*job.parent) ? std::vector{*job.parent} : std::vector<JobId>());
        audit();
    }

    void placeAll() {
        send(InventoryChanged{m_inventory});
        for (const JobId job : m_rig.scheduler.jobsWithChoice())
            send(JobPlaced{job, {"far"}});
    }

    void letOneGiveWay() {
        if (m_givingWay.empty())
            return;
        const JobId id = m_givingWay.extract(m_givingWay.begin()).value();
        Known& job = m_jobs.at(id);
        const int attempt = job.attempt;
        m_running.erase(id);
        send(JobEnded{.job = id,
                      .ending = Ending::Preempted,
                      .preemptions = ++job.preemptions,
                      .letsOthersFirst = pick(0, 3) == 0});
        RC_ASSERT(m_jobs.at(id).attempt == attempt + 1);
    }

    void submit(BatchTerms terms, int count, JobId parent) {
        const auto unfinishedParent = m_jobs.contains(parent) ? std::optional(parent) : std::nullopt;
        terms.id = BatchId{m_rig.lastBatch + 1};
        terms.isSweep = count > 1;
        for (int member = 1; member <= count; ++member)
            m_jobs[JobId{m_rig.lastJob + member}] = {terms, unfinishedParent};
        m_rig.submit(terms, std::vector<double>(static_cast<std::size_t>(count), 50),
                     unfinishedParent ? std::vector{parent} : std::vector<JobId>());
        audit();
    }

    void hold(JobId id) {
        const bool withdraws = m_running.contains(id) && m_jobs.at(id).isRevocable();
        send(HoldRequested{{id}});
        RC_ASSERT(m_rig.taken<WithdrawJob>().size() == (withdraws ? 1U : 0U));
    }

    void releaseAll() {
        ReleaseRequested all;
        for (const auto& [id, job] : m_jobs)
            all.jobs.push_back(id);
        send(all);
    }

    void endOne(Ending ending) {
        if (m_running.empty())
            return;
        const JobId id =
            m_running.extract(std::next(m_running.begin(), pick(0, static_cast<int>(m_running.size())))).key();
        m_givingWay.erase(id);
        const Known job = m_jobs.at(id);
        if (ending == Ending::Succeeded)
            m_succeeded.insert(id);
        const bool comesBack = ending == Ending::NeverStarted || ending == Ending::Held;
        const int attempt = job.attempt;
        if (!comesBack && (ending != Ending::Failed || job.attempt - job.preemptions > job.terms.retries))
            m_jobs.erase(id);
        send(JobEnded{.job = id,
                      .ending = ending,
                      .runTime = std::chrono::seconds(pick(1, 600)),
                      .preemptions = job.preemptions,
                      .failedAtOnce = pick(0, 2) == 0});
        if (comesBack)
            RC_ASSERT(m_jobs.at(id).attempt == attempt);
        if (ending == Ending::Held)
            RC_ASSERT(m_jobs.at(id).held && !m_running.contains(id));
    }

    void send(const SchedulerEvent& event) {
        m_rig.send(event);
        audit();
    }

    void audit() {
        for (const QueueJob& queued : m_rig.taken<QueueJob>()) {
            m_jobs.at(queued.job).held = queued.phase != Phase::Queued;
            m_jobs.at(queued.job).attempt = queued.attempt;
        }
        for (const DropJob& dropped : m_rig.taken<DropJob>()) {
            RC_ASSERT(!m_running.contains(dropped.job) && m_jobs.erase(dropped.job) == 1U);
            if (dropped.failedParent)
                RC_ASSERT(!m_succeeded.contains(*dropped.failedParent));
        }
        for (const StartJob& start : m_rig.taken<StartJob>())
            auditStart(start);
        for (const WithdrawJob& withdrawn : m_rig.taken<WithdrawJob>())
            RC_ASSERT(m_running.contains(withdrawn.job) && m_jobs.at(withdrawn.job).isRevocable());
        for (const PreemptJob& preemption : m_rig.taken<PreemptJob>())
            auditPreemption(preemption);
        auditLedger();
        RC_ASSERT(m_rig.unfinished() == std::ssize(m_jobs));
        for (const auto& [id, job] : m_jobs) {
            RC_ASSERT(m_rig.reason(numberOf(id)).empty() == m_running.contains(id));
            // Nothing on this machine keeps a revocable job waiting.
            if (job.terms.revocable && !job.held && !job.parent && job.terms.maxParallel == 0 &&
                job.terms.notBefore <= m_rig.now)
                RC_ASSERT(m_running.contains(id));
        }
    }

    void auditStart(const StartJob& start) {
        Known& job = m_jobs.at(start.job);
        job.isElsewhere = start.elsewhere.has_value();
        const bool mayRunThere = job.isElsewhere ? !job.terms.choice.empty() : !job.terms.runsElsewhere;
        RC_ASSERT(mayRunThere);
        RC_ASSERT(job.terms.notBefore <= m_rig.now);
        const Demand demand = job.isElsewhere ? Demand() : job.terms.demand;
        RC_ASSERT(m_running.emplace(start.job, start.devices).second);
        RC_ASSERT(!job.held && (job.isRevocable() || !m_inventory.drained));
        if (job.parent)
            RC_ASSERT(m_succeeded.contains(*job.parent));
        RC_ASSERT(std::ssize(DeviceSet(start.devices.begin(), start.devices.end())) == demand.devices);
        RC_ASSERT(demand.allowed.empty() || demand.allowed == start.devices);
        for (const std::string& device : start.devices)
            RC_ASSERT(m_inventory.devices.at(std::stoul(device)).device.schedulable);
    }

    void auditPreemption(const PreemptJob& preemption) {
        const Known& victim = m_jobs.at(preemption.job);
        const Known& claimant = m_jobs.at(preemption.claimant);
        RC_ASSERT(m_running.contains(preemption.job) && m_givingWay.insert(preemption.job).second);
        RC_ASSERT(victim.terms.preemptible && !victim.isRevocable() && victim.terms.id != claimant.terms.id);
        RC_ASSERT(victim.terms.priority < claimant.terms.priority);
        RC_ASSERT(!m_running.contains(preemption.claimant) && !claimant.held && !m_inventory.drained);
    }

    void auditLedger() const {
        Demand total;
        std::map<std::string, Bytes> booked;
        std::map<BatchId, int> active;
        for (const auto& [id, devices] : m_running) {
            const BatchTerms& terms = m_jobs.at(id).terms;
            total.milliCpus += m_jobs.at(id).isElsewhere ? 0 : terms.demand.milliCpus;
            total.memory += m_jobs.at(id).isElsewhere ? 0 : terms.demand.memory;
            ++active[terms.id];
            RC_ASSERT(terms.maxParallel == 0 || active[terms.id] <= terms.maxParallel);
            for (const std::string& device : devices)
                booked[device] += terms.demand.gpuMemory.value_or(80 * gibibyte);
        }
        RC_ASSERT(total.milliCpus <= m_inventory.milliCpus && total.memory <= m_inventory.memory);
        for (const auto& [device, memory] : booked)
            RC_ASSERT(memory <= 80 * gibibyte);
    }

    Inventory m_inventory = machineWith(gpuCount, cpuCount);
    Rig m_rig{m_inventory};
    std::map<JobId, Known> m_jobs;
    std::map<JobId, DeviceIds> m_running;
    std::set<JobId> m_succeeded;
    std::set<JobId> m_givingWay;
};

Auditor afterRandomSteps() {
    Auditor auditor;
    for (int steps = pick(0, 80); steps > 0; --steps)
        auditor.step();
    return auditor;
}

} // namespace

class InvariantsTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        // Set RC_PARAMS to explore with other seeds.
        if (!qEnvironmentVariableIsSet("RC_PARAMS"))
            qputenv("RC_PARAMS", "seed=1 max_success=300 noshrink=1");
    }

    void nothingIsOverbookedRunEarlyOrLeftBehind() {
        QVERIFY(rc::check([] { afterRandomSteps().drain(); }));
    }

    void nothingIsStarved() {
        QVERIFY(rc::check([] { afterRandomSteps().outlastAStream(); }));
    }
};

PITWALL_SUITE(InvariantsTest, unit)
#include "invariants_test.moc"
