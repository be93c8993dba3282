#pragma once

#include "core/scheduler/forecast.h"

namespace pitwall::test {

using Numbers = std::vector<std::int64_t>;

/// Idle 80 GiB cards whose ids are their indices.
inline Inventory machineWith(int gpus, int cpus = 64) {
    Inventory inventory{.milliCpus = std::int64_t{cpus} * 1000, .memory = 256 * gibibyte};
    for (int index = 0; index < gpus; ++index) {
        inventory.devices.push_back(
            {.device = {.id = std::to_string(index),
                        .index = index,
                        .name = "NVIDIA A100-SXM4-80GB",
                        .schedulable = true,
                        .readings = {.memoryUsedBytes = 0, .memoryTotalBytes = 80 * gibibyte}}});
    }
    return inventory;
}

/// A scheduler with a clock, which numbers jobs from 1 and remembers what it was told to do.
struct Rig {
    explicit Rig(Inventory inventory) { send(InventoryChanged{std::move(inventory)}); }

    /// Returns the jobs that this event started.
    Numbers send(const SchedulerEvent& event) {
        Numbers started;
        actions = scheduler.handle(event, now);
        for (const StartJob& start : taken<StartJob>()) {
            started.push_back(numberOf(start.job));
            devices[numberOf(start.job)] = start.devices;
        }
        return started;
    }

    Numbers submit(BatchTerms terms, const std::vector<double>& workloads = {100}, std::vector<JobId> parents = {}) {
        terms.id = BatchId{++lastBatch};
        terms.isSweep = workloads.size() > 1;
        JobsAdded added{.terms = std::move(terms), .parents = std::move(parents)};
        for (const double workload : workloads)
            added.members.push_back({JobId{++lastJob}, workload});
        return send(added);
    }

    /// The jobs must have the same terms now.
    Numbers revise(BatchTerms terms, const Numbers& jobs, std::vector<JobId> parents = {}) {
        terms.revision = ++lastRevision;
        Revision revision{std::move(terms), {}, std::move(parents)};
        for (const std::int64_t job : jobs)
            revision.jobs.push_back(JobId{job});
        return send(TermsChanged{{revision}});
    }

    Numbers submitGpus(int gpus) { return submit({.demand = {.devices = gpus}}); }
    Numbers end(std::int64_t job, Ending ending = Ending::Succeeded, std::optional<Duration> runTime = {}) {
        return send(JobEnded{JobId{job}, ending, runTime});
    }
    std::string reason(std::int64_t job) const {
        return scheduler.explain(JobId{job}).value_or(WaitingReason()).sentence;
    }
    Forecast forecast(ForecastBudget budget = {}) const { return Forecaster(scheduler, now, budget).play(); }
    std::int64_t unfinished() const {
        return scheduler.count(Phase::Queued) + scheduler.count(Phase::Active) + scheduler.count(Phase::Held) +
               scheduler.count(Phase::Halted);
    }

    /// The last event's actions of one kind.
    template <class Kind>
    std::vector<Kind> taken() const {
        std::vector<Kind> found;
        for (const Action& action : actions) {
            if (const auto* specific = std::get_if<Kind>(&action))
                found.push_back(*specific);
        }
        return found;
    }

    Scheduler scheduler;
    TimePoint now{std::chrono::days(1)};
    Actions actions;
    std::map<std::int64_t, DeviceIds> devices;
    std::int64_t lastJob = 0;
    std::int64_t lastBatch = 0;
    std::int64_t lastRevision = 0;
};

} // namespace pitwall::test
