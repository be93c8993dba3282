#include "core/engine/engine_core.h"

#include "core/process/logout.h"
#include "core/queue/admission.h"
#include "core/queue/configuration.h"
#include "core/queue/job_view.h"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>

namespace pitwall {
namespace {

/// Their ids begin with an x. A wrong yes only makes the request wait a moment.
bool mayNameForeignJob(const Frame& request) {
    return request.body.find("\"x") != std::string::npos;
}

template <class... Requests, class Serve>
void dispatchAmong(const Frame& frame, Serve serve) {
    const bool known = ((frame.kind == Requests::kind && (serve(decode<Requests>(frame.body).orThrow()), true)) || ...);
    if (!known)
        throw ErrorException(badInput(fmt::format("this engine has no request '{}'", abbreviated(frame.kind, 40))));
}

} // namespace

void Engine::Core::receive(ClientId client, const Frame& frame) {
    // A new engine would otherwise call every job on a cluster unknown, for the moment that it takes to ask.
    const auto isOneOf = [&](auto... kinds) { return ((frame.kind == kinds) || ...); };
    const bool concernsClusters =
        m_queue->clusters().isStarting() &&
        (isOneOf(ForeignJobsRequest::kind, FollowLogRequest::kind, MachineRequest::kind) ||
         (isOneOf(ListRequest::kind, ShowRequest::kind, ControlRequest::kind, WaitRequest::kind) &&
          (m_queue->clusters().hasJobs() || mayNameForeignJob(frame))));
    concernsClusters ? m_queue->clusters().afterFirstRounds([=, this] { dispatch(client, frame); })
                     : dispatch(client, frame);
}

void Engine::Core::dispatch(ClientId client, const Frame& frame) {
    const Status served = tryCall([&] {
        dispatchAmong<SubmitRequest, PreviewRequest, RerunRequest, ListRequest, ShowRequest, SpecRequest,
                      ControlRequest, WaitRequest, ClearRequest, UnfinishedRequest, MachineRequest, EventsRequest,
                      AcknowledgeRequest, ReturnRequest, EndProcessRequest, CorruptionRequest, ScoreRequest,
                      HistoryRequest, ConfigureRequest, TargetRequest, NodeChangeRequest, ForeignJobsRequest,
                      FollowLogRequest, ReadLogRequest, ScaleDaskRequest, LibraryRequest, TemplateRequest,
                      StatusRequest, StopRequest, WatchRequest>(
            frame, [&](auto request) { serve(client, std::move(request)); });
        return Done{};
    });
    if (!served)
        send(client, served);
}

template <class Work>
void Engine::Core::answer(ClientId client, Work work) {
    send(client, tryCall(work));
}

template <class Work>
void Engine::Core::answerWithDevices(ClientId client, bool fresh, Work work) {
    if (fresh || m_queue->monitor().driver().state == DriverState::Starting)
        m_queue->monitor().afterFreshSample([this, client, work = std::move(work)] { answer(client, std::ref(work)); });
    else
        answer(client, std::move(work));
}

template <class Work>
void Engine::Core::answerWithTargets(ClientId client, Work work) {
    m_queue->monitor().nodes().afterFirstListings(
        [this, client, work = std::move(work)] { answerWithDevices(client, true, work); });
}

template <class Reply>
void Engine::Core::answerWhenSaved(ClientId client, Reply reply) {
    m_queue->journal().afterAttempt([this, client, reply = std::move(reply)](const Status& saved) {
        answer(client, [&] {
            if (!saved)
                throw ErrorException(failure("It has been done, but could not be saved. " + saved.error().message));
            return reply;
        });
    });
}

Submitted Engine::Core::admitWith(const std::function<Submitted()>& admit) {
    if (m_stopMode == StopMode::KillJobs)
        throw ErrorException(failure("The engine is killing its jobs in order to stop. Try again in a moment."));
    Submitted submitted = admit();
    if (m_queue->settings().hostDrained)
        submitted.warnings.emplace_back(
            "This machine is drained, so its jobs wait until it is resumed. 'pitwall events' may say why.");
    submitted.gpuCount = static_cast<int>(
        std::ranges::count_if(m_queue->scheduler().pool().inventory().devices,
                              [](const PoolDevice& entry) { return entry.inPool && entry.device.isGpu(); }));
    // An engine warns once, and not for each of a hundred jobs in a loop.
    if (!std::exchange(m_logoutWasChecked, true)) {
        if (auto warning = logoutWarning(m_user))
            submitted.warnings.push_back(std::move(*warning));
    }
    return submitted;
}

void Engine::Core::serve(ClientId client, SubmitRequest request) {
    // A card is judged free by a reading taken now, not by one that is up to a second old.
    const bool wantsDevices = std::ranges::any_of(request.specs, &JobSpec::usesDevices);
    if (std::ranges::none_of(request.specs, [](const JobSpec& spec) { return spec.target.has_value(); }))
        return answerWithDevices(client, wantsDevices, [this, request = std::move(request)] {
            return admitWith([&] { return submit(*m_queue, request); });
        });

    const auto admit = [this, client, request](const Result<std::vector<std::string>>& warnings) {
        answerWithDevices(client, true, [this, request, warnings] {
            const auto more = Result(warnings).orThrow();
            Submitted submitted = admitWith([&] { return submit(*m_queue, request); });
            std::ranges::copy(more, std::back_inserter(submitted.warnings));
            return submitted;
        });
    };
    m_queue->monitor().nodes().afterFirstListings(
        [=, this] { m_queue->monitor().afterFreshSample([=, this] { consultClusters(*m_queue, request, admit); }); });
}

void Engine::Core::serve(ClientId client, PreviewRequest request) {
    answerWithDevices(client, false, [this, request = std::move(request)] { return preview(*m_queue, request); });
}

void Engine::Core::serve(ClientId client, RerunRequest request) {
    answerWithDevices(client, true, [this, request = std::move(request)] {
        return admitWith([&] { return rerun(*m_queue, request); });
    });
}

void Engine::Core::serve(ClientId client, const ListRequest& request) {
    answer(client, [&] { return viewPage(*m_queue, request); });
}

void Engine::Core::serve(ClientId client, const ShowRequest& request) {
    auto jobs = m_queue->resolve(request.ids, true);
    jobs.resize(std::min<std::size_t>(jobs.size(), maxJobsPerPage));
    answer(client, [&] { return viewJobs(*m_queue, jobs); });
}

void Engine::Core::serve(ClientId client, const SpecRequest& request) {
    answer(client, [&] { return viewSpec(*m_queue, request.id); });
}

void Engine::Core::serve(ClientId client, const ControlRequest& request) {
    const auto jobs = m_queue->resolve(request.ids, request.action == JobAction::Kill);
    Affected affected{m_queue->control(request.action, jobs, request.grace)};
    std::vector<JobId> foreign;
    std::ranges::copy_if(jobs, std::back_inserter(foreign),
                         [this](JobId job) { return isForeign(job) && !isFinished(m_queue->stateOf(job).value()); });
    std::ranges::copy(foreign, std::back_inserter(affected.jobs));
    killForeign(foreign, request.grace,
                [=, this](const Status& killed) { killed ? answerWhenSaved(client, affected) : send(client, killed); });
}

void Engine::Core::serve(ClientId client, const WaitRequest& request) {
    m_subscriptions->addWaiter(client, m_queue->resolve(request.ids, true));
}

void Engine::Core::serve(ClientId client, const ClearRequest& request) {
    m_clearing->clear(request, [this, client](const Result<Affected>& cleared) { send(client, cleared); });
}

void Engine::Core::serve(ClientId client, const UnfinishedRequest&) {
    answer(client, [this] { return Affected{m_queue->unfinishedJobs()}; });
}

void Engine::Core::serve(ClientId client, const MachineRequest&) {
    answerWithTargets(client, [this] { return machine(); });
}

void Engine::Core::serve(ClientId client, const EventsRequest&) {
    answerWithTargets(client, [this] { return EventList{m_queue->health().events()}; });
}

void Engine::Core::serve(ClientId client, const AcknowledgeRequest& request) {
    answerWhenSaved(client, EventList{m_queue->health().acknowledge(request.ids)});
}

void Engine::Core::serve(ClientId client, ReturnRequest request) {
    m_queue->monitor().afterFreshSample([this, client, request = std::move(request)] {
        const Status returned = tryCall([&] {
            m_queue->health().returnToService(request.devices, m_queue->monitor().sample());
            return Done{};
        });
        if (!returned)
            return send(client, returned);
        // The next sample carries the new verdict to the scheduler.
        m_queue->monitor().afterFreshSample([this, client] {
            m_subscriptions->publishMachine();
            answerWhenSaved(client, Done{});
        });
    });
}

void Engine::Core::serve(ClientId client, const EndProcessRequest& request) {
    m_queue->monitor().afterFreshSample([this, client, request] {
        m_strays.end(request, m_queue->devices(), [this, client](const Status& ended) { send(client, ended); });
    });
}

void Engine::Core::serve(ClientId client, const CorruptionRequest& request) {
    const auto devices = m_queue->devices();
    const Device* device = findDevice(devices, request.device);
    if (!device)
        throw ErrorException(badInput(fmt::format("there is no device '{}'", abbreviated(request.device, 60))));
    m_queue->health().reportCorruption(*device, request.evidence);
    m_queue->monitor().afterFreshSample([this, client] { answerWhenSaved(client, Done{}); });
}

void Engine::Core::serve(ClientId client, const ScoreRequest& request) {
    m_queue->takeScore(request);
    answerWhenSaved(client, Done{});
}

void Engine::Core::serve(ClientId client, const HistoryRequest& request) {
    m_queue->clusters().completeHistory(
        request, m_queue->recorder().read(request, m_queue->runner().runningJobs()),
        [this, client](Timeline timeline) { send(client, Result(std::move(timeline))); });
}

void Engine::Core::serve(ClientId client, ConfigureRequest request) {
    answerWithDevices(client, true, [this, request = std::move(request)] {
        m_queue->setSettings(reconfigured(m_queue->settings(), request, m_queue->devices()));
        m_subscriptions->publishMachine();
        if (request.keepJobs)
            m_clearing->applyRetention();
        return m_queue->settings();
    });
}

void Engine::Core::serve(ClientId client, TargetRequest request) {
    answerWithTargets(client, [this, request = std::move(request)] {
        auto itsJobs = m_queue->unfinishedJobs();
        std::erase_if(itsJobs, [&](JobId job) {
            const Batch& batch = *m_queue->journal().live(job)->batch;
            return !batch.ownQueue || batch.spec.targetName() != request.name;
        });
        Settings settings = retargeted(m_queue->settings(), request, m_queue->devices(), itsJobs);
        // Those that the cluster does not have yet must not go to the next target of that name.
        std::erase_if(itsJobs,
                      [&](JobId job) { return request.target || m_queue->journal().live(job)->detail().handover; });
        m_queue->killAndSave(itsJobs);
        m_queue->setSettings(std::move(settings));
        m_subscriptions->publishMachine();
        return Done{};
    });
}

void Engine::Core::serve(ClientId client, const NodeChangeRequest& request) {
    NodeProvider& nodes = m_queue->monitor().nodes();
    if (request.interrupts)
        nodes.expectChange(request.node);
    m_queue->clusters().hurry();
    for (const Target& target : m_queue->settings().targets)
        nodes.afterFreshListing(target.name, [] {});
    answer(client, [] { return Done{}; });
}

void Engine::Core::serve(ClientId client, const LibraryRequest&) {
    answer(client, [this] { return viewSavedSpecs(m_queue->store()); });
}

void Engine::Core::serve(ClientId client, const TemplateRequest& request) {
    changeTemplate(m_queue->store(), request);
    answer(client, [] { return Done{}; });
}

void Engine::Core::serve(ClientId client, const StatusRequest&) {
    answer(client, [this] {
        return EngineStatus{true, getpid(), PITWALL_VERSION, m_hosting == Hosting::Embedded, m_paths.directory};
    });
}

void Engine::Core::serve(ClientId client, const StopRequest& request) {
    if (request.mode == StopMode::KillJobs)
        m_queue->killAndSave(m_queue->unfinishedJobs());
    m_stopMode = request.mode;
    m_stoppers.push_back(client);
    stopIfDue();
}

void Engine::Core::serve(ClientId client, const WatchRequest&) {
    answer(client, [] { return Done{}; });
    m_subscriptions->addWatcher(client);
}

} // namespace pitwall
