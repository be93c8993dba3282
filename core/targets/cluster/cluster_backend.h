#pragma once

#include "core/targets/cluster/remote_jobs.h"
#include "core/targets/first_answer.h"

namespace pitwall {

/// A target with a queue of its own, reached through a ClusterDriver. It is polled one poll at a time: soon after
/// anything has been asked for, and ever less often down to the target's own pace.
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
    void withdraw(JobId job, bool holds) override;

    const TargetSnapshot& snapshot() const override { return m_snapshot; }
    void afterFirstAnswer(Task task) override { m_firstPoll.then(std::move(task)); }
    void refresh(const NodeChangeRequest&) override { hurry(); }

    void annotate(Job& job) const override;
    std::vector<JobId> handedOver() const override { return m_remoteJobs.jobs(); }
    std::int64_t countWaiting() const override { return m_remoteJobs.countWaiting(); }
    void syncLog(JobId job, Receiver<Done> done) override;
    void cancelForeign(const std::vector<JobId>& jobs, Duration grace, Receiver<Done> done) override;
    void readHistory(const HistoryRequest& request, Receiver<std::optional<Timeline>> done) override;
    void fetchPage(JobId job, const std::string& path, Receiver<std::string> done) override;

private:
    /// Shared with the work that uses it, which may outlive this object.
    struct Connection {
        ClusterDriver::Context context;
        std::unique_ptr<ClusterDriver> driver;
    };

    const Target& target() const { return m_snapshot.status.target; }
    /// Why what it last said may no longer hold.
    std::optional<std::string> problem() const;
    void consult(const Candidate& candidate, Checked checked, Receiver<Checked> done);
    /// `done` gets a failure after a while if the cluster is slow.
    template <class Value>
    void ask(std::function<Value(ClusterDriver&)> work, Duration patience, Receiver<Value> done);

    void quickenPace();
    /// Has the next poll begin soon.
    void hurry();
    void beginPoll();
    void sendPoll();
    void takePoll(const Poll& poll, PollResult result);

    BackendContext m_context;
    const TargetType& m_type;
    Capabilities m_capabilities{.ownQueue = true};
    WorkLane m_lane;
    WorkLane m_reviews;
    std::shared_ptr<Connection> m_connection;
    RemoteJobs m_remoteJobs;
    TargetSnapshot m_snapshot;
    FirstAnswer m_firstPoll;

    Timer m_timer;
    Duration m_pause;
    /// When the present poll began.
    std::optional<Duration> m_busySince;
    bool m_hurried = false;
    Duration m_nextIdleCopy{};

    /// Each unanswered `ask`: its patience, and how to fail it.
    std::map<std::uint64_t, std::pair<std::unique_ptr<Timer>, std::function<void(Error)>>> m_asked;
    std::uint64_t m_lastAsked = 0;
};

} // namespace pitwall
