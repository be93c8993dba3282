#include "core/targets/ssh/ssh_host.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/client/client.h"
#include "core/client/job_changes.h"
#include "core/display/job_notes.h"
#include "core/display/summaries.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/targets/cluster/code_copy.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/ssh/amd_files.h"
#include "core/targets/ssh/host_spec.h"
#include "core/targets/ssh/nvidia_smi.h"
#include "core/targets/ssh/remote_engine.h"

namespace pitwall {
namespace {

constexpr Duration retryAfterUnfit = std::chrono::minutes(10);
constexpr std::size_t mostRefreshed = 100;
static_assert(LogChunk::mostBytes == ReadLogRequest::mostBytes);

class SshHost : public ClusterDriver {
public:
    explicit SshHost(const Context& context) : m_context(context), m_shell(context) {}

    void connect() override { whyNoEngine(); }

    ClusterState poll(const std::vector<Ticket>& tickets, bool) override {
        const Target& target = m_context.target;
        if (const auto reason = whyNoEngine()) {
            auto devices = watchedDevices();
            const bool hasAmd = std::ranges::count(devices, Vendor::Amd, &Device::vendor) > 0;
            return {.ours = std::vector(tickets.size(), remoteJob(target, {}, JobState::Unknown)),
                    .devices = std::move(devices),
                    .nodeCount = 1,
                    .site = {*reason + (hasAmd ? ", through sysfs." : ", through nvidia-smi.")}};
        }

        watch();
        const Machine machine = engine().call(MachineRequest{});
        refreshJobs(tickets);
        ClusterState state{.nodeCount = 1,
                           .facts = {{"Machine", machine.hostName + " · " + summaryOf(machine.host)},
                                     {"Its queue", summaryOf(machine.queue)}}};
        if (machine.driver.problem)
            state.facts["Driver"] = *machine.driver.problem;
        for (const Device& device : machine.devices) {
            if (device.target != localTarget)
                continue;
            state.devices.push_back(seenFromHere(device));
            if (device.isGpu() && std::ranges::count(state.offers.gpuTypes, device.name) == 0)
                state.offers.gpuTypes.push_back(device.name);
        }
        std::set<JobId> ticketed;
        for (const Ticket& ticket : tickets) {
            const Job* job = jobOf(ticket);
            state.ours.push_back(job ? seenFromHere(*job) : remoteJob(target, ticket.id, JobState::Lost));
            if (job)
                ticketed.insert(job->id);
            else
                state.ours.back().progress = {.cause = "The host's engine no longer knows it.",
                                              .causeKind = CauseKind::Lost};
        }
        for (const auto& [id, job] : m_jobs) {
            if (ticketed.contains(id))
                continue;
            state.others.push_back(seenFromHere(job));
            if (const auto token = tokenOf(job))
                state.tokens[idFromHere(id)] = *token;
        }
        state.events = std::exchange(m_events, {});
        return state;
    }

    std::vector<std::string> check(const RemoteBatch& submission) override {
        SubmitRequest request = requestFor(submission);
        JobSpec& spec = request.specs.front();
        const bool comesLater =
            m_context.target.copiesDirectory || submission.spec.freezes || !submission.spec.after.empty();
        if (comesLater) {
            spec.directory = "/";
            spec.pythonEnvironment.reset();
        } else {
            m_shell.requireDirectory(spec.directory);
        }
        // An earlier release would pass over what it does not know.
        const auto newerOptions = [](const JobSpec& of) {
            return std::tuple(of.stopping, of.preemptible, of.beginsAt, of.terminal);
        };
        const Preview preview = engine().call(PreviewRequest{std::move(request), 0}).at(0);
        if (newerOptions(preview.request) != newerOptions(submission.spec))
            refuseField("on", "the engine that runs there is too old for a shell, and for --grace, --stop-signal, "
                              "--wait-background, --preemptible and --begin. Run 'pitwall engine stop' there; its jobs "
                              "carry on");
        Selection victims = selectionOf(preview.displaces);
        for (std::string& id : victims)
            id.insert(0, m_context.target.name + ':');
        return victims.empty() || !submission.asksForVictims ? Selection() : Selection{preemptionWarning(victims)};
    }

    std::string stage(const JobSpec& spec) override {
        copyCode(m_shell, m_context.target, spec);
        return {};
    }

    void copyEventFiles(const std::string& there, const std::string& here) override {
        m_shell.fetchEventFiles(there, here);
    }

    Receipt submit(const RemoteBatch& submission, const std::string&) override {
        const auto earlier = find(submission);
        if (!earlier && provenIds(submission.parents).size() < submission.parents.size())
            failWith("The host no longer knows a job that it comes after.");
        return {earlier ? *earlier : selectionOf(engine().call(requestFor(submission)).jobs)};
    }

    /// A repeated token gets the first request's jobs, and a request with no specs queues nothing.
    std::optional<std::vector<std::string>> find(const RemoteBatch& submission) override {
        const auto jobs = engine().call(SubmitRequest{submission.token}).jobs;
        return jobs.empty() ? std::nullopt : std::optional(selectionOf(jobs));
    }

    void cancel(const std::vector<Ticket>& tickets, Duration grace) override {
        engine().call(ControlRequest{JobAction::Kill, provenIds(tickets), grace});
    }

    void signal(const Ticket& ticket, int number) override {
        engine().call(SignalRequest{provenIds({ticket}), signalName(number)});
    }

    void withdraw(const std::vector<Ticket>& tickets) override {
        const auto held = engine().call(ControlRequest{JobAction::Hold, provenIds(tickets)}).jobs;
        // A job that has started meanwhile, and is giving way, can be held too.
        Selection unstarted;
        Selection started;
        for (const Job& job : held.empty() ? std::vector<Job>() : engine().call(ShowRequest{selectionOf(held)}).jobs)
            (job.state == JobState::Held ? unstarted : started).push_back(toString(job.id));
        engine().call(ControlRequest{JobAction::Kill, unstarted});
        engine().call(ControlRequest{JobAction::Release, started});
    }

    void amend(const std::vector<Ticket>& tickets, const Amendment& amendment) override {
        engine().call(EditRequest{provenIds(tickets), changeTo(amendment.spec, amendment.fields), amendment.toFront});
    }

    std::vector<std::string> terminalCommand(const Entrance& entrance,
                                             const std::vector<std::string>& command) override {
        if (provenIds({entrance.ticket}).empty())
            failWith("The host no longer knows the job.");
        return m_shell.interactiveCommand(fmt::format("exec ~/.pitwall/bin/pitwall shell --job {} --quiet -- {}",
                                                      shellQuoted(entrance.ticket.id), quotedWords(command)),
                                          entrance.hasTerminal);
    }

    Route route(const Entrance&, int port, int portHere) override {
        return {.tunnel = m_shell.tunnelTo("localhost", port, portHere)};
    }

    LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) override {
        if (provenIds({ticket}).empty())
            return {};
        const JobId job = jobOf(ticket)->id;
        return chunkOfFile(cursor, [&](Bytes offset) { return engine().call(ReadLogRequest{job, offset}).bytes; });
    }

    std::optional<Timeline> history(const HistoryRequest& request) override {
        if (whyNoEngine())
            return std::nullopt;
        const std::string prefix = m_context.target.name + '/';
        HistoryRequest asked = request;
        std::erase_if(asked.series, [&](const SeriesKey& key) { return !key.subject.starts_with(prefix); });
        asked.spanSubjects.reset();
        for (SeriesKey& key : asked.series)
            key.subject.erase(0, prefix.size());

        Timeline timeline = m_engine->call(asked);
        for (Series& series : timeline.series)
            series.key.subject.insert(0, prefix);
        std::erase_if(timeline.spans, [](const Span& span) { return span.subject == hostSubject; });
        for (Span& span : timeline.spans) {
            span.subject.insert(0, prefix);
            span.job = span.job ? std::optional(idFromHere(*span.job)) : std::nullopt;
        }
        return timeline;
    }

private:
    std::vector<Device> watchedDevices() {
        std::vector<Device> devices = askNvidiaSmi(m_shell);
        for (Device& device : askAmdFiles(m_shell)) {
            device.index = static_cast<int>(devices.size());
            devices.push_back(std::move(device));
        }
        for (Device& device : devices) {
            device = seenFromHere(std::move(device));
            device.source = ReadingSource::Ssh;
            device.health = Health::Healthy;
            const auto& processes = device.readings.knownProcesses();
            device.schedulable = processes.empty();
            if (!device.schedulable)
                device.unavailableReason = "is used by " + processes.front().summary();
        }
        return devices;
    }

    /// Connects, unless the host can only be watched.
    std::optional<std::string> whyNoEngine() {
        if (!m_context.target.installs)
            return "Pitwall's engine has not been copied there, so it is only watched";
        if (m_unfit && steadyClock() < m_unfit->second)
            return m_unfit->first;
        m_unfit.reset();
        if (m_engine && m_engine->isOpen())
            return std::nullopt;
        m_engine.reset();
        const Status connected = tryCall([this] { return openEngine(), Done{}; });
        if (connected)
            return std::nullopt;
        m_engine.reset();
        if (connected.error().kind != ErrorKind::BadInput)
            throw ErrorException(connected.error());
        return m_unfit.emplace(connected.error().message + " It is only watched", steadyClock() + retryAfterUnfit)
            .first;
    }

    RemoteEngine& engine() {
        if (const auto reason = whyNoEngine())
            failWith(*reason + '.');
        return *m_engine;
    }

    void openEngine() {
        const Target& target = m_context.target;
        if (const std::string name(trimmed(m_shell.output("uname -n"))); target.hostName && name != target.hostName)
            failWith(fmt::format(
                "{} now leads to {}, but its queue is on {}. Give the target the address of that one machine.",
                target.address(), printable(name), *target.hostName));
        m_jobs.clear();
        m_isWatching = false;
        m_engine.emplace(m_context, m_shell, [this](const Frame& frame) {
            if (const auto list = frame.as<JobList>())
                takeJobs(*list);
            else if (const auto news = frame.as<EventList>())
                takeEvents(*news);
        });
    }

    /// Only for a driver that polls, as no other would read its notices in time.
    void watch() {
        if (m_isWatching)
            return;
        m_engine->call(WatchRequest{});
        takeJobs(m_engine->call(ListRequest{}));
        takeEvents(m_engine->call(EventsRequest{}));
        m_isWatching = true;
    }

    void takeJobs(const JobList& list) {
        for (const Job& job : list.jobs) {
            if (job.target == localTarget)
                m_jobs[job.id] = job;
        }
    }

    void takeEvents(const EventList& list) {
        for (Event event : list.events) {
            event.device = event.device ? std::optional(m_context.target.name + '/' + *event.device) : std::nullopt;
            event.job = event.job ? std::optional(idFromHere(*event.job)) : std::nullopt;
            event.message = withIdsOn(m_context.target.name, event.message);
            m_events.push_back(std::move(event));
        }
    }

    /// Notices bring changes of state, but neither old jobs nor a change in why one waits.
    void refreshJobs(const std::vector<Ticket>& tickets) {
        Selection waiting;
        std::set<JobId> needed;
        for (const Ticket& ticket : tickets) {
            const JobId id = *needed.insert(parseJobId(ticket.id).value_or(JobId{})).first;
            if (m_jobs.contains(id)) {
                if (!isFinished(m_jobs.at(id).state) && waiting.size() < mostRefreshed)
                    waiting.push_back(ticket.id);
            } else if (const auto found = tryCall([&] { return engine().call(ShowRequest{{ticket.id}}); })) {
                takeJobs(*found);
            } else if (found.error().kind != ErrorKind::BadInput) {
                throw ErrorException(found.error());
            }
        }
        if (!waiting.empty())
            takeJobs(engine().call(ShowRequest{waiting}));
        for (auto next = m_jobs.begin(); next != m_jobs.end() && m_jobs.size() > maxJobsPerPage;)
            next =
                isFinished(next->second.state) && !needed.contains(next->first) ? m_jobs.erase(next) : std::next(next);
    }

    /// If the host's state was wiped, the same id is now some other job.
    const Job* jobOf(const Ticket& ticket) const {
        const auto found = m_jobs.find(parseJobId(ticket.id).value_or(JobId{}));
        const bool proven =
            found != m_jobs.end() &&
            (ticket.token.empty() || std::ranges::count(found->second.variableNames, markOf(ticket.token)) > 0);
        return proven ? &found->second : nullptr;
    }

    Selection provenIds(const std::vector<Ticket>& tickets) {
        engine();
        refreshJobs(tickets);
        Selection ids;
        for (const Ticket& ticket : tickets) {
            if (jobOf(ticket))
                ids.push_back(ticket.id);
        }
        return ids;
    }

    std::optional<std::string> tokenOf(const Job& job) const {
        std::string mark = job.variableNames.empty() ? "" : job.variableNames.front();
        std::ranges::replace(mark, '_', '-');
        return m_context.tokenIn(mark);
    }

    JobId idFromHere(JobId id) const { return foreignJobId(m_context.target.name, toString(id)); }

    Job seenFromHere(Job job) const {
        job.idOnTarget = toString(job.id);
        job.id = idFromHere(job.id);
        job.target = m_context.target.name;
        job.sweep.reset();
        job.rerunAs.reset();
        job.after.clear();
        for (JobAttempt& attempt : job.attempts ? std::span(*job.attempts) : std::span<JobAttempt>()) {
            for (std::string& device : attempt.devices)
                device.insert(0, job.target + '/');
            if (attempt.cause && attempt.causeKind == CauseKind::Preempted)
                attempt.cause = withIdsOn(job.target, *attempt.cause);
        }
        job = withoutIgnoreAdvice(std::move(job));
        if (job.waitingReason)
            job.waitingReason = withIdsOn(job.target, *job.waitingReason);
        job.progress.pid.reset();
        for (std::string& device : job.progress.devices)
            device.insert(0, job.target + '/');
        return job;
    }

    Device seenFromHere(Device device) const {
        device.host = device.target = m_context.target.name;
        device.id.insert(0, device.target + '/');
        device.source = ReadingSource::HostEngine;
        for (std::string& peer : device.brokenPeers)
            peer.insert(0, device.target + '/');
        for (JobId& job : device.jobs)
            job = idFromHere(job);
        if (device.readings.processes) {
            for (DeviceProcess& process : *device.readings.processes) {
                process.job = process.job ? std::optional(idFromHere(*process.job)) : std::nullopt;
                // It can be ended only from its own host.
                process.own = false;
            }
        }
        return device;
    }

    SubmitRequest requestFor(const RemoteBatch& submission) {
        const Submitter& submitter = engine().submitter();
        JobSpec spec = specForHost(m_context.target, submission);
        if (spec.directory.starts_with('~'))
            spec.directory.replace(0, 1, lookUp(submitter.environment, "HOME").value_or("/"));
        return {submission.token, {std::move(spec)}, submitter};
    }

    Context m_context;
    Shell m_shell;
    std::optional<RemoteEngine> m_engine;
    bool m_isWatching = false;
    /// Why the engine cannot run there, and when to try again.
    std::optional<std::pair<std::string, Duration>> m_unfit;
    /// The latest of the host's own, by their ids there.
    std::map<JobId, Job> m_jobs;
    std::vector<Event> m_events;
};

std::vector<std::string> review(const Target& target, const JobSpec&) {
    if (!target.installs)
        refuseField(
            "on",
            fmt::format(
                "{} is only watched. To run jobs there, let Pitwall copy its engine: pitwall target set {} --install",
                target.name, target.name));
    return {};
}

} // namespace

TargetType sshHostType() {
    return {
        .takes = {.fields = {"worker_cwd", "python_env", "gpus", "tpus", "gpu_memory", "gpu_uuids", "limits.cpu",
                             "limits.memory", "priority", "grace", "stop_signal", "wait_background", "freeze",
                             "preemptible"}},
        .open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
            return std::make_unique<SshHost>(context);
        },
        .describe = [](const ClusterDriver::Context& context,
                       const RemoteBatch& submission) { return displayJson(specForHost(context.target, submission)); },
        .review = review,
        .autonomy = [](const JobSpec&) { return Autonomy{.caps = true, .retries = true}; },
        .chains = true,
        .capsEachSubmission = true,
        .keepsHistory = true,
        .delays = true,
        .withdrawsSurely = true,
        .amends = {"time", "priority", "max_parallel", "begin", "gpus", "gpu_type", "gpu_memory", "requests.cpu",
                   "requests.memory", "limits.cpu", "limits.memory", "grace", "stop_signal", "preemptible"},
        .holdsTerminals = true};
}

} // namespace pitwall
