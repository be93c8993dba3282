#pragma once

#include "core/targets/local/job_runner.h"

namespace pitwall {

/// A target whose jobs run under supervisors on this machine. What their devices are is up to the hooks.
class SupervisedBackend : public Backend {
public:
    const Capabilities& capabilities() const override { return m_capabilities; }
    const TargetSnapshot& snapshot() const override { return m_snapshot; }

    std::optional<AdoptedRun> adopt(JobId job) override { return m_runner.adopt(job, hooks()); }
    void start(JobId job, const DeviceIds& devices) override { m_runner.start(job, devices, hooks()); }
    void stop(JobId job, Duration grace) override { m_runner.stop(job, grace); }
    void amend(const std::vector<JobId>& jobs, Amendment amendment, Receiver<Done> done) override {
        done(m_runner.setTimeLimit(jobs, amendment.spec.timeLimit));
    }
    void openTerminal(const TerminalRequest& request, Receiver<TerminalAccess> done) override {
        done(m_runner.openTerminal(request));
    }

protected:
    SupervisedBackend(EventLoop& loop, const Target& target, Capabilities capabilities, JobRunner& runner);

    virtual RunHooks& hooks() = 0;
    /// `launcher` is what runs here in place of the job's own program, if anything does.
    void checkFiles(Candidate candidate, std::optional<std::string> launcher, Receiver<Checked> done);
    void setStatus(TargetStatus status) { m_snapshot.status = std::move(status); }

    JobRunner& m_runner;

private:
    Capabilities m_capabilities;
    TargetSnapshot m_snapshot;
    WorkLane m_checks;
};

} // namespace pitwall
