#pragma once

#include "core/targets/attempt_end.h"
#include "core/targets/backend.h"

namespace pitwall::test {

/// Does nothing by itself: it notes what it is asked, and the test says what happens.
class FakeBackend : public Backend {
public:
    FakeBackend(const BackendContext& context, const Target& target, bool ownQueue)
        : m_context(context), m_capabilities{.ownQueue = ownQueue}, m_snapshot{{target}} {}

    /// The jobs that it has, with their devices.
    std::map<JobId, DeviceIds> attempts;
    std::vector<JobId> started;
    std::vector<JobId> adopted;
    std::map<JobId, Duration> stopped;
    std::map<JobId, bool> withdrawn;
    /// The checks of jobs named "slow", which wait to be let through.
    std::vector<Task> slowChecks;

    void finish(JobId job, JobState state) { finish(job, state, endingFor(state)); }
    void finish(JobId job, JobState state, Ending ending) {
        attempts.erase(job);
        m_context.sink.ended(job, {state, m_context.journal.live(job)->detail().progress, ending});
    }

    const Capabilities& capabilities() const override { return m_capabilities; }
    const TargetSnapshot& snapshot() const override { return m_snapshot; }

    void check(Candidate candidate, Receiver<Checked> done) override {
        const auto name = candidate.spec.name;
        const Task answer = [spec = std::move(candidate.spec), done] {
            spec.name == "bad" ? done(badInput("it is bad", "name")) : done(Checked{spec});
        };
        name == "slow" ? slowChecks.push_back(answer) : m_context.loop.post(answer);
    }

    std::optional<AdoptedRun> adopt(JobId job) override {
        const JobRecord& record = *m_context.journal.live(job);
        if (!isActive(record.state))
            return std::nullopt;
        adopted.push_back(job);
        return AdoptedRun{job, attempts[job] = record.detail().progress.devices, wallClock()};
    }

    void start(JobId job, const DeviceIds& devices) override {
        started.push_back(job);
        m_context.journal.edit(job).progress.devices = attempts[job] = devices;
        m_context.journal.edit(job).run.emplace();
        m_context.sink.progressed(job, JobState::Running);
    }

    void stop(JobId job, Duration grace) override { stopped[job] = grace; }
    void withdraw(JobId job, bool holds) override { withdrawn[job] = holds; }

    std::vector<JobId> handedOver() const override {
        std::vector<JobId> jobs;
        for (const auto& [job, devices] : attempts)
            jobs.push_back(job);
        return jobs;
    }

private:
    BackendContext m_context;
    Capabilities m_capabilities;
    TargetSnapshot m_snapshot;
};

} // namespace pitwall::test
