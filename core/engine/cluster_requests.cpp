#include "core/engine/engine_core.h"

#include <fcntl.h>

namespace pitwall {

void Engine::Core::serve(ClientId client, const ForeignJobsRequest&) {
    send(client, Result(JobList{m_queue->clusters().foreignJobs()}));
}

void Engine::Core::serve(ClientId client, const FollowLogRequest& request) {
    const ClusterBackend::Receiver answer = [this, client](const Status& copied) { send(client, copied); };
    ClusterBackend* desk = m_queue->clusters().deskOf(request.job);
    if (desk)
        desk->copyLogOf(request.job, request.waits ? answer : nullptr);
    if (!desk || !request.waits)
        answer(Done{});
}

void Engine::Core::serve(ClientId client, const ReadLogRequest& request) {
    const Fd log = openFile(m_paths.jobLog(request.job), O_RDONLY);
    send(client, Result(LogBytes{readAt(
                     log.get(), request.offset,
                     std::min(ReadLogRequest::mostBytes, fileSize(log.get()) - std::max<Bytes>(request.offset, 0)))}));
}

void Engine::Core::serve(ClientId client, const ScaleDaskRequest& request) {
    m_queue->dask().scale(request.name, request.size);
    m_subscriptions->publishMachine();
    send(client, Status(Done{}));
}

void Engine::Core::killForeign(std::vector<JobId> jobs, Duration grace, const ClusterBackend::Receiver& done) {
    std::erase_if(jobs, [this](JobId job) { return isFinished(m_queue->stateOf(job).value_or(JobState::Lost)); });
    if (jobs.empty())
        return done(Done{});

    ClusterBackend& desk = *m_queue->clusters().deskOf(jobs.front());
    std::vector<Ticket> tickets;
    std::vector<JobId> elsewhere;
    for (const JobId id : jobs) {
        const Job& job = *m_queue->clusters().foreignJob(id);
        job.target == desk.target().name ? tickets.push_back({.id = job.idOnTarget.value()}) : elsewhere.push_back(id);
    }
    desk.ask([tickets, grace](ClusterDriver& cluster) { cluster.cancel(tickets, grace); }, std::chrono::minutes(1),
             [=, this](const Status& cancelled) { cancelled ? killForeign(elsewhere, grace, done) : done(cancelled); });
    desk.hurry();
}

} // namespace pitwall
