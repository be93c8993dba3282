#pragma once

// Each function has the router serve the requests of one subject, from the parts that it is given.

#include "core/dask/autoscaler.h"
#include "core/engine/server/router.h"
#include "core/engine/server/subscriptions.h"
#include "core/queue/job_lists.h"
#include "core/queue/retention.h"
#include "core/queue/usage_keeper.h"

namespace pitwall {

class JobEditor;
class JobRunner;
class PortForwards;
class StrayProcesses;

/// `caveat` gives a warning about this machine that goes with the next submission, if there is one.
void serveSubmissions(Router& router, Admission& admission, Store& store, const JobQueue& queue, JobRunner& runner,
                      std::function<std::optional<std::string>()> caveat);
void serveJobQueries(Router& router, JobLists& lists, JobViews& views, RunTracker& runs, const JobQueue& queue,
                     Backends& backends, Subscriptions& subscriptions);
void serveMetrics(Router& router, RunTracker& runs, const JobQueue& queue);
void serveJobControl(Router& router, JobQueue& queue, Backends& backends, Retention& retention, Journal& journal);
void serveSteering(Router& router, JobEditor& editor, PortForwards& forwards, JobQueue& queue, Backends& backends,
                   Journal& journal);

void serveLogs(Router& router, WorkLane& lane, const StatePaths& paths, Backends& backends);
void serveUsage(Router& router, UsageKeeper& usage, const JobQueue& queue, Backends& backends);
void serveMachine(Router& router, MachineSource machine, JobViews& views, DeviceMonitor& monitor, Backends& backends,
                  Subscriptions& subscriptions);
void servePrometheus(Router& router, std::function<void(Receiver<std::string>)> render, DeviceMonitor& monitor,
                     Backends& backends);
void serveSettings(Router& router, Configuration& configuration, Retention& retention, DaskAutoscaler& dask,
                   DeviceMonitor& monitor, Subscriptions& subscriptions);
void serveHealth(Router& router, HealthMonitor& health, Recorder& recorder, StrayProcesses& strays,
                 Configuration& configuration, DeviceMonitor& monitor, Backends& backends, Subscriptions& subscriptions,
                 Journal& journal);

/// Answers once what has just been done is on disk.
template <class Value>
void answerWhenSaved(Journal& journal, const Reply<Value>& reply, Value value) {
    journal.afterAttempt([reply, value = std::move(value)](const Status& saved) {
        saved ? reply(value) : reply(failure("It has been done, but could not be saved. " + saved.error().message));
    });
}

/// Answers with what `work` gives, from a fresh reading of the devices and once the targets have been heard from.
template <class Value, class Work>
void answerFromFreshReading(DeviceMonitor& monitor, Backends& backends, const Reply<Value>& reply, Work work) {
    backends.look([=, &monitor] { monitor.afterFreshSample([=] { reply.with(work); }); });
}

/// Runs `steps` once the jobs that `ids` name can be known, which for those on other targets takes a first answer.
template <class Value, class Steps>
void onceJobsAreKnown(const JobQueue& queue, Backends& backends, const Selection& ids, bool ownToo,
                      const Reply<Value>& reply, Steps steps) {
    const auto isKnown = [&](const std::string& id) { return queue.isOwnId(id); };
    if (!std::ranges::all_of(ids, isKnown))
        backends.lookAtQueues([=] { reply.unlessDone(steps); });
    else if (ownToo && backends.hasHandedOver())
        backends.afterFirstAnswersOfQueues([=] { reply.unlessDone(steps); });
    else
        steps();
}

} // namespace pitwall
