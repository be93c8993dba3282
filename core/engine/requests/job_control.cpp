#include "core/engine/requests/requests.h"

namespace pitwall {

void serveJobControl(Router& router, JobQueue& queue, Backends& backends, Retention& retention, Journal& journal) {
    const auto control = [&](const ControlRequest& request, const Reply<Affected>& reply) {
        const auto jobs = queue.resolve(request.ids, request.action == JobAction::Kill);
        Affected affected{
            queue.control(request.action, jobs, request.prefersOwnGrace ? std::nullopt : std::optional(request.grace))};

        std::vector<JobId> foreign;
        std::ranges::copy_if(jobs, std::back_inserter(foreign),
                             [&](JobId job) { return isForeign(job) && !isFinished(queue.stateOf(job).value()); });
        std::ranges::copy(foreign, std::back_inserter(affected.jobs));
        backends.cancelForeign(foreign, request.grace, [=, &journal](const Status& cancelled) {
            cancelled ? answerWhenSaved(journal, reply, affected) : reply(cancelled.error());
        });
    };
    router.on<ControlRequest>(
        [control, &queue, &backends](const ControlRequest& request, const Reply<Affected>& reply) {
            // A hold depends on whether the job has started on its target. A kill does not, and waits for nothing.
            onceJobsAreKnown(queue, backends, request.ids, request.action != JobAction::Kill, reply,
                             [=] { control(request, reply); });
        });

    router.on<SignalRequest>([&](const SignalRequest& request, const Reply<Affected>& reply) {
        queue.signal(queue.resolve(request.ids), parseSignal(request.signal).orThrow(), reply);
    });

    router.on<ClearRequest>(
        [&](const ClearRequest& request, const Reply<Affected>& reply) { retention.clear(request, reply); });

    router.on<ScoreRequest>([&](const ScoreRequest& request, const Reply<Done>& reply) {
        queue.takeScore(request);
        answerWhenSaved(journal, reply, Done{});
    });
}

} // namespace pitwall
