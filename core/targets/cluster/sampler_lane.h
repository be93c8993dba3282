#pragma once

#include "core/targets/cluster/cluster_readings.h"
#include "core/targets/cluster/driver_lane.h"
#include "core/targets/cluster/reading_rounds.h"

namespace pitwall {

/// Reads the samplers in the user's jobs.
class SamplerLane {
public:
    /// `onSettled` gets each job whose end had waited for its last samples.
    SamplerLane(const BackendContext& context, const TargetType& type, const ClusterDriver::Context& cluster,
                const TargetSnapshot& snapshot, RemoteJobs& jobs, ClusterReadings& readings,
                std::function<void(JobId)> onSettled);

    ReadingRounds& rounds() { return m_rounds; }
    /// Somebody has the job before their eyes.
    void show(JobId job);
    /// For a job of the snapshot.
    void startSampler(JobId job, Receiver<Done> done);
    /// Whether a job that the cluster has called finished has its usage. If not, that is seen to.
    bool settle(JobId job);

private:
    std::vector<SampledJob> dueJobs();
    bool beginRound();
    void endRound(const std::vector<SampledJob>& jobs, Result<std::vector<JobSamples>> answer);
    void take(const SampledJob& job, JobSamples& news);
    void conclude(JobId job, const JobSamples& last);
    bool hasSampler(JobId job) const;

    const Journal& m_journal;
    Sampling m_sampling;
    const TargetSnapshot& m_snapshot;
    RemoteJobs& m_jobs;
    ClusterReadings& m_readings;
    std::function<void(JobId)> m_onSettled;
    std::map<JobId, Duration> m_shownUntil;
    std::set<JobId> m_ending;
    std::map<JobId, std::string> m_complaints;
    /// Whether the last round named any job, whose sampler may have to be stopped.
    bool m_hadJobs = false;
    int m_failedRounds = 0;
    DriverLane m_lane;
    ReadingRounds m_rounds;
};

} // namespace pitwall
