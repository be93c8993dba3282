#pragma once

#include "core/monitor/health_monitor.h"
#include "core/monitor/usage_ledger.h"
#include "core/system/identity.h"
#include "core/targets/cluster/cluster_backend.h"
#include "tests/support/checks.h"
#include "tests/support/fake_cluster.h"

#include <future>
#include <thread>

namespace pitwall::test {

/// A ClusterBackend on a real store and a FakeCluster, with its loop on a thread of its own.
class HandoverRig {
public:
    FakeCluster cluster;

    explicit HandoverRig(bool keepsHistory = false) : m_paths{.directory = m_folder.path().toStdString()} {
        QDir().mkpath(textOf(m_paths.logDirectory()));
        cluster.type.review = [](const Target&, const JobSpec&) { return std::vector<std::string>(); };
        cluster.type.keepsHistory = keepsHistory;
        restart();
    }

    /// As after a crash: what has not been written is gone.
    void restart() { stop(), m_engine.emplace(m_paths, cluster.type); }
    void stop() { m_engine.reset(); }

    /// Runs `steps` on the loop, and returns what they do.
    template <class Steps>
    auto onLoop(Steps steps) {
        const auto task = std::make_shared<std::packaged_task<decltype(steps(m_engine->backend))()>>(
            [&] { return steps(m_engine->backend); });
        auto result = task->get_future();
        m_engine->loop.post([task] { (*task)(); });
        return result.get();
    }

    std::vector<JobId> submitSweep(int runs) {
        return onLoop([&](Backend&) { return m_engine->submit(runs); });
    }
    JobId submit() { return submitSweep(1).front(); }

    JobId startRunning(const std::string& log = {}) {
        const JobId job = submit();
        [&] {
            EVENTUALLY(cluster.has(job));
            cluster.print(job, log);
            EVENTUALLY_EQUAL(state(job), "running");
        }();
        return job;
    }

    void kill(JobId job) {
        onLoop([&](Backend& backend) { backend.stop(job, {}), m_engine->journal.flush(); });
    }
    void hold(JobId job) {
        onLoop([&](Backend& backend) { backend.withdraw(job, true); });
    }

    /// As the user would see it.
    Job job(JobId id) {
        return onLoop([&](Backend& backend) {
            m_engine->journal.flush();
            const JobRecord record = m_engine->store.job(id).value();
            Job job{.id = id, .state = record.state, .progress = record.detail().progress};
            backend.annotate(job);
            return job;
        });
    }
    QString state(JobId id) { return textOf(std::string(nameOf(job(id).state))); }
    QByteArray log(JobId job) const { return fileContent(textOf(m_paths.jobLog(job))); }

    std::map<JobId, Job> others() {
        return onLoop([](Backend& backend) { return backend.snapshot().jobs; });
    }

    /// Whether it succeeded.
    bool syncLog(JobId job) {
        const auto copied = std::make_shared<std::promise<bool>>();
        auto result = copied->get_future();
        onLoop([&](Backend& backend) {
            backend.syncLog(job, [copied](const Status& status) { copied->set_value(static_cast<bool>(status)); });
        });
        return result.get();
    }

    /// Until a poll that began after this call has been taken in.
    void awaitPoll() {
        const int before = cluster.calls(FakeCluster::Step::Poll);
        EVENTUALLY(cluster.calls(FakeCluster::Step::Poll) >= before + 2);
    }

private:
    struct RunningEngine final : AttemptSink {
        RunningEngine(const StatePaths& paths, const TargetType& type)
            : store(paths.database()), readings(loop, paths.readings()), ledger(loop, paths.usage()),
              backend({loop, paths, store, journal, health, *this, readings, ledger},
                      {.name = "far", .kind = TargetKind::Slurm, .pollInterval = Duration(20)}, type) {
            for (JobRecord& record : store.unfinishedJobs()) {
                const JobId job = record.id;
                journal.track(std::move(record));
                if (!backend.adopt(job))
                    backend.start(job, {});
            }
            thread = std::jthread([this] { loop.run(); });
        }

        ~RunningEngine() { loop.stop(); }

        std::vector<JobId> submit(int runs) {
            const std::vector<std::string> lines(static_cast<std::size_t>(runs), "train");
            const auto batch = store.addBatch({.spec = {.lines = lines, .target = "far"},
                                               .jobCount = runs,
                                               .submitterId = store.addSubmitter({}),
                                               .ownQueue = true},
                                              randomToken());
            std::vector<JobId> jobs;
            for (int position = 0; position < runs; ++position) {
                JobRecord record{.batch = batch, .position = position};
                record.id = jobs.emplace_back(store.addJob(record));
                journal.track(std::move(record));
                backend.start(jobs.back(), {});
            }
            return jobs;
        }

        void progressed(JobId job, JobState state) override { journal.setState(job, state); }

        void ended(JobId job, AttemptEnd end) override {
            journal.setState(job, end.ending == Ending::Held ? JobState::Held : end.state);
            journal.edit(job).progress = std::move(end.progress);
        }

        EventLoop loop;
        Store store;
        Journal journal{loop, store, [](const std::set<JobId>&) {}};
        Settings settings;
        ResourcePool pool;
        HealthMonitor health{store, journal, settings, pool, [](const Event&, bool) {}};
        StoreLane<ReadingStore> readings;
        UsageLedger ledger;
        ClusterBackend backend;
        std::jthread thread;
    };

    QTemporaryDir m_folder;
    StatePaths m_paths;
    std::optional<RunningEngine> m_engine;
};

} // namespace pitwall::test
