#pragma once

#include "core/targets/cluster/accounting_lane.h"
#include "core/targets/cluster/handover_lane.h"
#include "core/targets/cluster/job_aliases.h"
#include "core/targets/cluster/log_lane.h"
#include "core/targets/cluster/prometheus_lane.h"
#include "core/targets/cluster/sampler_lane.h"
#include "core/targets/first_answer.h"

namespace pitwall {

/// A target with a queue of its own. It is reached through lanes with a driver each, so that nothing but a poll is
/// ever in the way of a kill. It is polled soon after anything has been asked for, and then ever less often down to the
/// target's own pace. Unless the user has set that, other people's jobs are asked for only while somebody looks.
class ClusterBackend : public Backend {
public:
    /// `type` must outlive it.
    ClusterBackend(const BackendContext& context, const Target& target, const TargetType& type);
    /// Those who wait for an answer get a failure.
    ~ClusterBackend() override;

    const Capabilities& capabilities() const override { return m_capabilities; }
    void check(Candidate candidate, Receiver<Checked> done) override;
    int capFor(const JobSpec& spec) const override;

    std::optional<AdoptedRun> adopt(JobId job) override;
    void start(JobId job, const DeviceIds& devices) override;
    void stop(JobId job, Duration grace) override;
    void signal(JobId job, int number, Receiver<Done> done) override;
    void withdraw(JobId job, bool holds) override;
    void amend(const std::vector<JobId>& jobs, Amendment amendment, Receiver<Done> done) override;
    void openTerminal(const TerminalRequest& request, Receiver<TerminalAccess> done) override;
    void route(JobId job, int port, int portHere, Receiver<Route> done) override;

    const TargetSnapshot& snapshot() const override { return m_snapshot; }
    void afterFirstAnswer(Task task) override { m_firstPoll.then(std::move(task)); }
    void look(Task task) override;
    void show(std::optional<JobId> job) override;
    void afterReadings(Task task) override;
    void refresh(const NodeChangeRequest&) override;

    void annotate(Job& job) const override;
    std::vector<JobId> handedOver() const override { return m_remoteJobs.jobs(); }
    std::int64_t countWaiting() const override { return m_remoteJobs.countWaiting(); }
    void syncLog(JobId job, Receiver<Done> done) override;
    void cancelForeign(const std::vector<JobId>& jobs, Duration grace, Receiver<Done> done) override;
    void startSampler(JobId job, Receiver<Done> done) override { m_samplers.startSampler(job, std::move(done)); }
    void importAccounting(TimePoint from, TimePoint fresh, Receiver<Done> done) override;
    void saveHistory() override { m_readings.save(); }
    void readHistory(const HistoryRequest& request, Receiver<std::optional<Timeline>> done) override;
    void fetchPage(JobId job, const std::string& path, Receiver<std::string> done) override;

private:
    const Target& target() const { return m_snapshot.status.target; }
    /// Why what it last said may no longer hold.
    std::optional<std::string> problem() const;
    /// Throws ErrorException while the job cannot be reached.
    Entrance entranceOf(JobId job) const;
    bool runsPreemptibleBelow(int priority) const;
    void consult(const Candidate& candidate, Checked checked, Receiver<Checked> done);

    /// Has the next poll begin soon.
    void hurry();
    void pollSoon();
    /// How often it is asked while somebody looks.
    Duration pace() const;
    Duration nextPause(const Poll& poll, const PollResult& result);
    void beginPoll();
    void takePoll(const Poll& poll, PollResult result);
    void learn(ClusterState& state);
    void updateAliases(const ClusterState& state);
    void offerJobs();
    void askForReadings();
    void collectLogOf(JobId job);

    BackendContext m_context;
    const TargetType& m_type;
    Capabilities m_capabilities{
        true, m_type.takes, m_type.chains, m_type.delays, m_type.withdrawsSurely, m_type.sharesQueue, m_type.amends};
    ClusterDriver::Context m_cluster;
    RemoteJobs m_remoteJobs;
    JobAliases m_aliases;
    bool m_hasRecalled = false;
    TargetSnapshot m_snapshot;
    FirstAnswer m_firstPoll;
    /// Set while somebody waits for a wide poll.
    std::optional<FirstAnswer> m_widePoll;
    /// When the last one began.
    std::optional<Duration> m_wideAt;

    /// Polls, kills and holds.
    DriverLane m_control;
    HandoverLane m_handovers;
    LogLane m_logs;
    ClusterReadings m_readings;
    SamplerLane m_samplers;
    PrometheusLane m_prometheus;
    AccountingLane m_accounting;
    /// Checks of new submissions, edits, ways into jobs, history and pages.
    DriverLane m_questions;
    /// These ask the cluster nothing, but look at the user's folders.
    WorkLane m_reviews;

    /// Between polls it begins the next. During one it runs out when the answer is late.
    Timer m_timer;
    Duration m_pause;
    /// When the present poll began.
    std::optional<Duration> m_busySince;
    bool m_hurried = false;
    /// Set while a sign-in has failed. It is then asked nothing sooner.
    std::optional<Duration> m_pauseAfterDenial;
    /// The user may have signed in since the present poll began, so its denial would prove nothing.
    bool m_refreshed = false;
    Duration m_nextIdleCopy{};
};

} // namespace pitwall
