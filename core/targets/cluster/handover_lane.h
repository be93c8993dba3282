#pragma once

#include "core/targets/cluster/driver_lane.h"
#include "core/targets/cluster/remote_jobs.h"

namespace pitwall {

/// Takes jobs to a cluster, one submission at a time: it stages their code, puts a token on disk, and only then
/// submits. Until they have a token they are certainly not there, and can be killed or held with no word from there.
class HandoverLane {
public:
    /// `onLanded` runs whenever the cluster has taken a submission.
    HandoverLane(const BackendContext& engine, const TargetType& type, const ClusterDriver::Context& context,
                 RemoteJobs& jobs, Task onLanded)
        : m_journal(engine.journal), m_jobs(jobs), m_onLanded(std::move(onLanded)), m_lane(engine.loop, type, context) {
    }

    /// Offers all that is due, once each, unless it is still at that.
    void proceed();
    /// Leaves what has not been begun.
    void pause() { m_due.clear(); }
    /// The token of the submission that the cluster may be hearing of at this moment.
    const std::string& tokenInFlight() const { return m_tokenInFlight; }

private:
    void stageNext();
    void takeStaged(Offer offer, const Result<std::string>& staged);
    void submit(const Offer& offer, const Result<std::string>& staged);

    Journal& m_journal;
    RemoteJobs& m_jobs;
    Task m_onLanded;
    DriverLane m_lane;
    std::deque<Offer> m_due;
    bool m_isBusy = false;
    std::string m_tokenInFlight;
};

} // namespace pitwall
