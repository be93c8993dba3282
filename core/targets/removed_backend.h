#pragma once

#include "core/targets/attempt_end.h"
#include "core/targets/backend.h"

namespace pitwall {

/// Stands in for a target with a queue of its own that the user has removed. Its jobs end as `lost`.
class RemovedBackend : public Backend {
public:
    explicit RemovedBackend(const BackendContext& context) : m_context(context) {}

    const Capabilities& capabilities() const override { return m_capabilities; }
    const TargetSnapshot& snapshot() const override { return m_snapshot; }
    void check(Candidate, Receiver<Checked> done) override { done(badInput("the target was removed", "on")); }

    std::optional<AdoptedRun> adopt(JobId job) override {
        const JobRecord& record = *m_context.journal.live(job);
        if (!isActive(record.state) && !record.detail().handover)
            return std::nullopt;
        start(job, {});
        return AdoptedRun{job};
    }

    void start(JobId job, const DeviceIds&) override {
        // The scheduler is still handing out this turn's actions.
        m_context.loop.post([this, job] {
            const JobProgress& progress = m_context.journal.live(job)->detail().progress;
            m_context.sink.ended(job, endedBy(progress, JobState::Lost, CauseKind::Lost,
                                              "Its target was removed, so its outcome is unknown."));
        });
    }

    void stop(JobId, Duration) override {}

private:
    BackendContext m_context;
    Capabilities m_capabilities{.ownQueue = true};
    TargetSnapshot m_snapshot;
};

} // namespace pitwall
