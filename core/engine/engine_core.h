#pragma once

#include "core/engine/engine.h"
#include "core/engine/notifier.h"
#include "core/engine/subscriptions.h"
#include "core/protocol/cluster_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/queue/retention.h"
#include "core/targets/local/stray_processes.h"

namespace pitwall {

/// engine.cpp has its life cycle, and requests.cpp and cluster_requests.cpp its answers to clients.
class Engine::Core {
public:
    Core(StatePaths paths, Hosting hosting, Fd lock);

    Result<bool> run();
    void handOver() { m_loop.stop(); }

private:
    void openQueue();
    void tick();
    void stopIfDue();
    Machine machine();

    void receive(ClientId client, const Frame& frame);
    void dispatch(ClientId client, const Frame& frame);
    template <class Reply>
    void send(ClientId client, const Result<Reply>& reply) {
        m_server.send(client, reply ? frameText(replyKind, *reply) : frameText(Refusal{reply.error()}));
    }
    /// Sends the client what `work` returns, or the error that it throws.
    template <class Work>
    void answer(ClientId client, Work work);
    /// The same, once the devices are known well enough to judge a job.
    template <class Work>
    void answerWithDevices(ClientId client, bool fresh, Work work);
    /// The same from a fresh reading, once the targets have been heard from too.
    template <class Work>
    void answerWithTargets(ClientId client, Work work);
    /// Sends the reply once what has just been done is on disk.
    template <class Reply>
    void answerWhenSaved(ClientId client, Reply reply);
    /// Runs `admit` unless the engine is killing all its jobs, and adds what the client should know.
    Submitted admitWith(const std::function<Submitted()>& admit);

    void serve(ClientId client, SubmitRequest request);
    void serve(ClientId client, PreviewRequest request);
    void serve(ClientId client, RerunRequest request);
    void serve(ClientId client, const ListRequest& request);
    void serve(ClientId client, const ShowRequest& request);
    void serve(ClientId client, const SpecRequest& request);
    void serve(ClientId client, const ControlRequest& request);
    void serve(ClientId client, const WaitRequest& request);
    void serve(ClientId client, const ClearRequest& request);
    void serve(ClientId client, const UnfinishedRequest& request);
    void serve(ClientId client, const MachineRequest& request);
    void serve(ClientId client, const EventsRequest& request);
    void serve(ClientId client, const AcknowledgeRequest& request);
    void serve(ClientId client, ReturnRequest request);
    void serve(ClientId client, const EndProcessRequest& request);
    void serve(ClientId client, const CorruptionRequest& request);
    void serve(ClientId client, const ScoreRequest& request);
    void serve(ClientId client, const HistoryRequest& request);
    void serve(ClientId client, ConfigureRequest request);
    void serve(ClientId client, TargetRequest request);
    void serve(ClientId client, const NodeChangeRequest& request);
    void serve(ClientId client, const ForeignJobsRequest& request);
    void serve(ClientId client, const FollowLogRequest& request);
    void serve(ClientId client, const ReadLogRequest& request);
    void serve(ClientId client, const ScaleDaskRequest& request);
    /// The jobs were started elsewhere. `done` gets the first failure.
    void killForeign(std::vector<JobId> jobs, Duration grace, const ClusterBackend::Receiver& done);
    void serve(ClientId client, const LibraryRequest& request);
    void serve(ClientId client, const TemplateRequest& request);
    void serve(ClientId client, const StatusRequest& request);
    void serve(ClientId client, const StopRequest& request);
    void serve(ClientId client, const WatchRequest& request);

    StatePaths m_paths;
    Hosting m_hosting;
    Fd m_lock;
    EventLoop m_loop;
    Server m_server;
    std::optional<JobQueue> m_queue;
    std::optional<Subscriptions> m_subscriptions;
    std::optional<Notifier> m_notifier;
    std::optional<Retention> m_clearing;
    StrayProcesses m_strays{m_loop};
    std::string m_user;
    bool m_logoutWasChecked = false;

    Timer m_tick;
    bool m_tickAwaitsSample = false;
    Duration m_lastBusy = steadyClock();
    std::optional<StopMode> m_stopMode;
    std::vector<ClientId> m_stoppers;
};

} // namespace pitwall
