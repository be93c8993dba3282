#pragma once

#include "core/devices/simulated/simulated_gpus.h"
#include "core/monitor/health_monitor.h"
#include "core/monitor/usage_ledger.h"
#include "core/queue/admission.h"
#include "core/system/identity.h"
#include "core/targets/local/job_runner.h"
#include "tests/support/run_until.h"

namespace pitwall::test {

/// The queue in this process, over a real store and two simulated GPUs, with whatever backends the test gives it.
/// Destroying it without `journal.flush()` is a crash, and a second rig on the same folder is the next engine.
struct QueueRig final : private JobQueue::Listener {
    explicit QueueRig(const QString& folder)
        : paths(StatePaths::from({"PITWALL_HOME=" + folder.toStdString(), "PITWALL_SIMULATE=gpu:2"}).orThrow()),
          store((paths.createDirectories().orThrow(), paths.database())) {
        monitor.add(std::make_shared<SimulatedGpus>(2, 0));
    }

    BackendContext context() { return {loop, paths, store, journal, health, queue, readings, ledger}; }

    void open(std::unique_ptr<Backend> local, Backends::Factory factory = {}, const std::vector<Target>& targets = {}) {
        opening = backends.open(context(), std::move(local), std::move(factory));
        backends.setTargets(targets);
        queue.enqueue(store.unfinishedJobs());
        monitor.afterFreshSample([] {});
    }

    using Answer = std::shared_ptr<std::optional<Result<Submitted>>>;
    Answer startSubmitting(std::vector<JobSpec> specs, const std::string& token = randomToken()) {
        const auto answer = std::make_shared<Answer::element_type>();
        admission.submit({token, std::move(specs), {{"PATH=/usr/bin:/bin"}}},
                         [answer](Result<Submitted> result) { answer->emplace(std::move(result)); });
        return answer;
    }
    Result<Submitted> await(const Answer& answer) {
        return runUntil(loop, [&] { return answer->has_value(); }) ? **answer : failure("There was no answer");
    }
    std::vector<JobId> submit(JobSpec spec) { return await(startSubmitting({std::move(spec)})).orThrow().jobs; }
    std::string state(JobId job) const { return std::string(nameOf(queue.stateOf(job).value())); }

    std::vector<JobId> endedAttempts;
    std::vector<JobId> finishedJobs;

    StatePaths paths;
    EventLoop loop;
    Store store;
    Settings settings;
    Journal journal{loop, store, [](const std::set<JobId>&) {}};
    StoreLane<ReadingStore> readings{loop, paths.readings()};
    UsageLedger ledger{loop, paths.usage()};
    Backends backends;
    JobQueue queue{loop, journal, store, backends, *this};
    HealthMonitor health{store, journal, settings, queue.scheduler().pool(), [](const Event&, bool) {}};
    DeviceMonitor monitor{loop, paths, [] { return std::vector<RunningJob>(); },
                          [this](DeviceSamples& samples) {
                              health.assess(samples, backends.statuses());
                              queue.setInventory(monitor.inventory(settings));
                          }};
    Admission admission{loop, paths, store, journal, queue, backends, monitor, [](const BatchPlan&) {}};
    /// For a test that wants real processes.
    std::optional<JobRunner> runner;
    Backends::Opening opening;

private:
    void jobAdded(const JobRecord&) override {}
    void attemptEnded(const JobRecord& job) override { endedAttempts.push_back(job.id); }
    void jobFinished(const JobRecord& job) override { finishedJobs.push_back(job.id); }
};

} // namespace pitwall::test
