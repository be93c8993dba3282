#include "core/engine/requests/requests.h"
#include "core/queue/job_editor.h"
#include "core/queue/port_forwards.h"

namespace pitwall {
namespace {

/// The backend of a job that the user can get into.
Backend& backendOfRunning(JobId job, const JobQueue& queue, Backends& backends) {
    const JobState state = queue.stateOf(queue.resolve({toString(job)}, true).front()).value();
    if (state != JobState::Running)
        throw ErrorException(failure(fmt::format("Job {} is not running; it is {}", toString(job), nameOf(state))));
    if (const Job* foreign = backends.foreignJob(job); foreign && !foreign->own)
        throw ErrorException(badInput(fmt::format("job {} is someone else's", toString(job))));
    return *backends.of(job);
}

} // namespace

void serveSteering(Router& router, JobEditor& editor, PortForwards& forwards, JobQueue& queue, Backends& backends,
                   Journal& journal) {
    router.on<EditRequest>([&](const EditRequest& request, const Reply<Edited>& reply) {
        onceJobsAreKnown(queue, backends, request.ids, true, reply, [=, &editor, &journal] {
            editor.edit(request, [reply, &journal](const Result<Edited>& edited) {
                edited ? answerWhenSaved(journal, reply, *edited) : reply(edited.error());
            });
        });
    });
    router.on<RequeueRequest>([&](const RequeueRequest& request, const Reply<Affected>& reply) {
        onceJobsAreKnown(queue, backends, request.ids, true, reply, [=, &queue, &journal] {
            answerWhenSaved(journal, reply,
                            Affected{queue.stopAndRequeue(queue.resolve(request.ids), request.grace, request.holds)});
        });
    });
    router.on<TerminalRequest>([&](const TerminalRequest& request, const Reply<TerminalAccess>& reply) {
        onceJobsAreKnown(queue, backends, {toString(request.job)}, true, reply, [=, &queue, &backends] {
            backendOfRunning(request.job, queue, backends).openTerminal(request, reply);
        });
    });
    router.on<ForwardRequest>([&](const ForwardRequest& request, const Reply<Forwarded>& reply) {
        onceJobsAreKnown(queue, backends, {toString(request.job)}, true, reply, [=, &queue, &backends, &forwards] {
            backendOfRunning(request.job, queue, backends);
            forwards.open(request.job, request.port, reply);
        });
    });
}

} // namespace pitwall
