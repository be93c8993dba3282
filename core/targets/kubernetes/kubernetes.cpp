#include "core/targets/kubernetes/kubernetes.h"

#include "core/base/field_reader.h"
#include "core/model/interactive.h"
#include "core/system/log.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/kubernetes/frozen_code.h"
#include "core/targets/kubernetes/manifest.h"
#include "core/targets/kubernetes/overview.h"
#include "core/targets/kubernetes/pod_samplers.h"
#include "core/targets/kubernetes/run_log.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

using Words = Kubectl::Words;

/// On what is left of a run that has ended here, so that polls can pass over it.
constexpr std::string_view collectedLabel = "pitwall/collected";
constexpr std::size_t namesPerCall = 200;
constexpr std::size_t longestLabel = 63;

std::string nameSpaceOf(const std::string& id) {
    return id.substr(0, id.find('/'));
}

std::string nameIn(const std::string& id) {
    return id.substr(id.find('/') + 1);
}

std::string runOf(const Json& object) {
    return textAt(object, {"metadata", "labels", runLabel});
}

/// "NAMESPACE/JOB" for a pod that some Pitwall has made, and otherwise the pod's own name.
std::string idOfPod(const Json& pod) {
    return runOf(pod).empty() ? qualifiedName(pod) : nameSpaceOf(qualifiedName(pod)) + '/' + runOf(pod);
}

bool isOverQuota(std::string_view errors) {
    return mentions(errors, "exceeded quota") && mentions(errors, "count/jobs");
}

std::set<std::string> nameSpacesOf(const std::vector<Ticket>& tickets) {
    std::set<std::string> nameSpaces;
    for (const Ticket& ticket : tickets)
        nameSpaces.insert(nameSpaceOf(ticket.id));
    return nameSpaces;
}

/// By id.
using Runs = std::map<std::string, KubernetesRun>;

class Kubernetes : public ClusterDriver {
public:
    explicit Kubernetes(const Context& context) : m_context(context) {}

    ClusterState poll(const std::vector<Ticket>& tickets, bool wide) override {
        auto nameSpaces = nameSpacesOf(tickets);
        nameSpaces.insert(ownNameSpace());
        m_wideAt = wide ? steadyClock() : m_wideAt;
        const bool showsOthers = steadyClock() - m_wideAt < 3 * m_context.target.pollInterval;
        // Before the overview, as this is what tells that the cluster cannot be reached or wants a sign-in.
        Runs runs = list(nameSpaces, showsOthers ? "" : runLabel);
        m_overview.update(wide);
        std::set<std::string> strayed;
        for (const Json& pod : m_overview.acceleratedPods()) {
            const std::string nameSpace = nameSpaceOf(qualifiedName(pod));
            // The overview is too old to say whether a run of ours is still going.
            if (!nameSpaces.contains(nameSpace) && m_context.tokenIn(runOf(pod)))
                strayed.insert(nameSpace);
            else if (!nameSpaces.contains(nameSpace) && showsOthers)
                runs[idOfPod(pod)].pods.push_back(pod);
        }
        runs.merge(list(strayed, runLabel));
        for (const Ticket& ticket : tickets)
            runs[ticket.id];

        std::map<std::string, Job> seen;
        for (const auto& [id, run] : runs)
            seen.emplace(id, readRun(m_context.target, run, id));
        ClusterState state;
        m_overview.describe(runs, seen, state);

        std::map<std::string, Json::array_t> refusals;
        for (const Ticket& ticket : tickets) {
            Job& job = state.ours.emplace_back(std::move(seen.extract(ticket.id).mapped()));
            job.billing = {.account = nameSpaceOf(ticket.id)};
            if (job.state == JobState::Queued && !job.waitingReason)
                job.waitingReason = whyNoPod(ticket.id, refusals);
        }
        for (auto& [id, job] : seen) {
            const KubernetesRun& run = runs.at(id);
            // Kubernetes does not record who made a pod, and a namespace may be shared.
            const auto token = m_context.tokenIn(runOf(run.pods.empty() ? run.job : run.pods.front()));
            job.own = token.has_value();
            job.name = job.name.empty() ? printable(nameIn(id)) : job.name;
            if (token)
                state.tokens[job.id] = *token;
            state.others.push_back(std::move(job));
        }
        return state;
    }

    /// A policy for pods lets the Job through, and then no pod ever comes. So one of them is tried too.
    std::vector<std::string> check(const RemoteBatch& submission) override {
        const OrderedJson objects = objectsFor(m_context, submission, true);
        const ToolOutput said = create(submission, objects, true);
        if (!isOverQuota(said.errors))
            Kubectl::expectSuccess(said);
        OrderedJson pod = objects.front()["spec"]["template"];
        pod.merge_patch({{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", {{"name", jobNameOf(submission, 0)}}}});
        const ToolOutput tried = create(submission, OrderedJson::array({pod}), true);
        if (tried.status != 0 && mentions(tried.errors, "violates PodSecurity"))
            refuseField("restricted",
                        "the namespace's policy would refuse its pod, which --restricted may put right. " +
                            tried.complaint());
        if (submission.spec.cluster.serviceAccount && mentions(tried.errors, "looking up service account"))
            refuseField("service_account", tried.complaint());

        std::vector<std::string> warnings;
        for (const std::string& line : linesOf(said.errors)) {
            if (line.starts_with("Warning: ") && warnings.empty())
                warnings.push_back("Kubernetes warns: " + abbreviated(line.substr(line.find(' ') + 1), 400));
        }
        return warnings;
    }

    std::string stage(const JobSpec& spec) override {
        if (spec.snapshot)
            uploadCode(m_context, *spec.snapshot, spec.cluster.nameSpace.value_or(ownNameSpace()));
        return {};
    }

    /// Its names come from the token, so what an earlier try made is not made again.
    Receipt submit(const RemoteBatch& submission, const std::string&) override {
        ToolOutput said = create(submission, objectsFor(m_context, submission, false), false);
        // The Jobs are there whether or not this works.
        if (const auto& snapshot = submission.spec.snapshot)
            (void)guarded("giving code its owners",
                          [&] { giveCodeToItsJobs(m_context, *snapshot, nameSpaceOf(idsOf(submission).front())); });
        std::string present = said.out;
        std::vector<std::string> complaints;
        for (const std::string& line : linesOf(said.errors)) {
            if (hasReason(line, "AlreadyExists"))
                present += line;
            else if (!line.starts_with("Warning:"))
                complaints.push_back(line);
        }
        Receipt receipt{idsOf(submission)};
        if (said.status == 0 || (complaints.empty() && present != said.out))
            return receipt;

        said.errors = join(complaints, "\n");
        const Error problem = tryCall([&] { return Kubectl::expectSuccess(said), Done{}; }).error();
        receipt.isFull = std::ranges::all_of(complaints, isOverQuota);
        if (problem.kind != ErrorKind::BadInput || (present.empty() && !receipt.isFull))
            throw ErrorException(problem);
        // Finished Jobs count against the quota too.
        if (receipt.isFull)
            m_kubectl.run({"delete", "jobs", "--namespace", nameSpaceOf(receipt.ids.front()), "--wait=false",
                           fmt::format("--selector={}={}", collectedLabel, m_context.origin())});
        // The runs that were created are going, whatever was said of the rest.
        receipt.refusal = problem.message;
        std::vector<Ticket> refused;
        for (std::string& id : receipt.ids) {
            if (present.find(fmt::format("/{}\n", nameIn(id))) == std::string::npos &&
                present.find(fmt::format("\"{}\"", nameIn(id))) == std::string::npos)
                refused.push_back({.id = std::exchange(id, {})});
        }
        removeServices(submission.spec.cluster.nodes > 1 ? refused : std::vector<Ticket>());
        return receipt;
    }

    /// Objects are created one by one, so some may be there. The others then count as deleted.
    std::optional<std::vector<std::string>> find(const RemoteBatch& submission) override {
        const auto ids = idsOf(submission);
        const std::string found = m_kubectl.output({"get", "job", nameIn(ids.front()), "--namespace",
                                                    nameSpaceOf(ids.front()), "--ignore-not-found", "--output=name"});
        return found.empty() ? std::nullopt : std::optional(ids);
    }

    void cancel(const std::vector<Ticket>& tickets, Duration grace) override {
        std::vector<Ticket> runs;
        // With none, the API would forget the pod while it still runs.
        const std::string period =
            fmt::format("--grace-period={}", std::max<std::int64_t>(1, grace / std::chrono::seconds(1)));
        for (const Ticket& ticket : tickets) {
            const auto pods = ticket.token.empty() ? runFor(ticket).pods : std::vector<Json>();
            if (pods.empty() || !runOf(pods.front()).empty()) {
                runs.push_back(ticket);
                continue;
            }
            for (const Json& owner : listAt(pods.front(), {"metadata", "ownerReferences"})) {
                if (const std::string kind = textAt(owner, {"kind"});
                    isAmong(kind, {"ReplicaSet", "StatefulSet", "DaemonSet"}))
                    refuseField("", printable(fmt::format("its pod belongs to the {} {}, which would only make another",
                                                          kind, textAt(owner, {"name"}))));
            }
            m_kubectl.output({"delete", "pod", nameIn(ticket.id), "--namespace", nameSpaceOf(ticket.id), "--wait=false",
                              "--ignore-not-found", period});
        }
        // The pods go first, as a Job would take them along with their usual grace period. A retry comes seconds later.
        forRuns({"delete", "pods", "--wait=false", period}, runs, true);
        forRuns({"delete", "jobs", "--wait=false", "--cascade=background"}, runs, true);
        removeServices(runs);
    }

    void withdraw(const std::vector<Ticket>& tickets) override {
        Runs runs = list(nameSpacesOf(tickets), runLabel);
        std::vector<Ticket> waiting;
        std::ranges::copy_if(tickets, std::back_inserter(waiting), [&](const Ticket& ticket) {
            return readRun(m_context.target, runs[ticket.id], {}).state == JobState::Queued;
        });
        cancel(waiting, {});
    }

    /// A sidecar would keep its pod and the devices after the job has ended, and a Service outlive its pods.
    void release(const std::vector<Ticket>& tickets) override {
        Runs runs = list(nameSpacesOf(tickets), runLabel);
        std::vector<Ticket> lingering;
        std::vector<Ticket> served;
        std::vector<Ticket> kept;
        for (const Ticket& ticket : tickets) {
            const KubernetesRun& run = runs[ticket.id];
            if (!run.job.is_null())
                (std::ranges::all_of(run.pods, hasEnded) ? kept : lingering).push_back(ticket);
            if (run.nodeCount() > 1 || textAt(run.job, {"metadata", "labels", "pitwall/role"}) == "scheduler")
                served.push_back(ticket);
        }
        forRuns({"delete", "jobs", "--wait=false", "--cascade=background"}, lingering, true);
        removeServices(served);
        forRuns({"label", "jobs,pods", "--overwrite", fmt::format("{}={}", collectedLabel, m_context.origin())}, kept,
                false);
    }

    std::vector<std::string> terminalCommand(const Entrance& entrance,
                                             const std::vector<std::string>& command) override {
        Words words{"exec",        runningPod(entrance.ticket),
                    "--namespace", nameSpaceOf(entrance.ticket.id),
                    "--stdin",     entrance.hasTerminal ? "--tty=true" : "--tty=false"};
        if (!entrance.ticket.token.empty())
            words.emplace_back("--container=base");
        return m_kubectl.commandLine(std::move(words), command.empty() ? usersShellCommand() : command);
    }

    Route route(const Entrance& entrance, int port, int portHere) override {
        const Words words = m_kubectl.commandLine({"port-forward", "pod/" + runningPod(entrance.ticket), "--namespace",
                                                   nameSpaceOf(entrance.ticket.id), "--address=127.0.0.1",
                                                   fmt::format("{}:{}", portHere, port)});
        return {.tunnel = quotedWords(words) + " >/dev/null &\nread -r _\nkill $!"};
    }

    LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) override {
        return readRunLog(m_kubectl, runFor(ticket), cursor);
    }

    std::vector<JobSamples> readSamples(const std::vector<SampledJob>& jobs) override {
        return m_samplers.read(jobs, [this](const Ticket& ticket) { return runFor(ticket); });
    }

    /// An address within the cluster, "http://SERVICE.NAMESPACE.svc:PORT", is reached through the API server.
    std::string askPrometheus(const std::string& path) override {
        const auto parts = split(m_context.target.prometheus.value(), '/');
        const auto address = split(parts.at(2), ':');
        const auto names = split(address.front(), '.');
        if (names.size() < 3 || names[2] != "svc")
            return askPrometheusDirectly(m_context, path);
        std::string body;
        Kubectl::expectSuccess(m_kubectl.run(
            {"get", "--raw",
             fmt::format("/api/v1/namespaces/{}/services/{}{}{}/proxy{}{}{}", names[1], parts.front(), names[0],
                         address.size() > 1 ? ':' + address[1] : ":", parts.size() > 3 ? "/" : "",
                         fmt::join(parts.begin() + 3, parts.end(), "/"), path)},
            {},
            [&](std::string_view piece) { return std::ssize(body.append(piece)) <= PrometheusQuery::largestAnswer; }));
        return body;
    }

    void placeBy(const CardHolders& holders) override { m_overview.placeBy(holders); }

    std::string daskPage(const Ticket& ticket, const DaskRole&, const std::string& path) override {
        const auto pods = runFor(ticket).pods;
        if (pods.empty())
            failWith("Its scheduler has no pod yet");
        return m_kubectl.output({"get", "--raw",
                                 fmt::format("/api/v1/namespaces/{}/pods/{}:{}/proxy{}", nameSpaceOf(ticket.id),
                                             textAt(pods.back(), {"metadata", "name"}), daskWebPort, path),
                                 "--request-timeout=3s"});
    }

private:
    Runs listIn(const std::string& nameSpace, const std::string& selector) const {
        Runs runs;
        for (Json& item : m_kubectl.list({"jobs,pods", "--namespace", nameSpace, selector})) {
            if (textAt(item, {"kind"}) == "Pod")
                runs[idOfPod(item)].pods.push_back(std::move(item));
            else if (!runOf(item).empty())
                runs[qualifiedName(item)].job.swap(item);
        }
        for (auto& [id, run] : runs)
            run.sortPods();
        return runs;
    }

    /// All that has not been collected, or of that only what has the label.
    Runs list(const std::set<std::string>& nameSpaces, std::string_view label) const {
        Runs runs;
        for (const std::string& nameSpace : nameSpaces)
            runs.merge(
                listIn(nameSpace, fmt::format("--selector={}{}!{}", label, label.empty() ? "" : ",", collectedLabel)));
        return runs;
    }

    /// Without a token, the id may be a run's name or a pod's own.
    KubernetesRun runFor(const Ticket& ticket) const {
        const std::string name = nameIn(ticket.id);
        const auto matching = [&](const std::string& selector) {
            return listIn(nameSpaceOf(ticket.id), selector)[ticket.id];
        };
        KubernetesRun run = ticket.token.empty() ? matching("--field-selector=metadata.name=" + name) : KubernetesRun();
        return run.pods.empty() && name.size() <= longestLabel
                   ? matching(fmt::format("--selector={}={}", runLabel, name))
                   : run;
    }

    /// That of its lowest rank.
    std::string runningPod(const Ticket& ticket) const {
        for (const Json& pod : runFor(ticket).pods) {
            if (textAt(pod, {"status", "phase"}) == "Running")
                return textAt(pod, {"metadata", "name"});
        }
        failWith("None of its pods is running.");
    }

    std::string ownNameSpace() const { return m_context.target.defaults.nameSpace.value_or("default"); }

    /// A quota or a policy that refuses the pod shows only in an event. `refusals` keeps those of each namespace.
    std::string whyNoPod(const std::string& id, std::map<std::string, Json::array_t>& refusals) const {
        const auto [events, isNew] = refusals.try_emplace(nameSpaceOf(id));
        if (isNew)
            events->second =
                m_kubectl
                    .listIfAllowed({"events", "--namespace", nameSpaceOf(id), "--field-selector=reason=FailedCreate"})
                    .value_or(Json::array_t());
        for (const Json& event : events->second) {
            if (textAt(event, {"involvedObject", "name"}) == nameIn(id))
                return "Kubernetes cannot create its pod yet. " + abbreviated(textAt(event, {"message"}), 300);
        }
        return "Kubernetes has not created its pod yet.";
    }

    std::vector<std::string> idsOf(const RemoteBatch& submission) const {
        std::vector<std::string> ids;
        while (ids.size() < submission.runs.size())
            ids.push_back(submission.spec.cluster.nameSpace.value_or(ownNameSpace()) + '/' +
                          jobNameOf(submission, ids.size()));
        return ids;
    }

    ToolOutput create(const RemoteBatch& submission, const OrderedJson& objects, bool dryRun) const {
        return m_kubectl.run({"create", "--namespace", nameSpaceOf(idsOf(submission).front()), "--validate=false",
                              "--output=name", dryRun ? "--dry-run=server" : "--dry-run=none", "--filename=-"},
                             manifestOf(objects));
    }

    /// One who may not see Services has made none.
    void removeServices(const std::vector<Ticket>& tickets) const {
        forRuns({"delete", "services", "--wait=false"}, tickets, false);
    }

    void forRuns(const Words& command, const std::vector<Ticket>& tickets, bool mustSucceed) const {
        std::map<std::string, std::vector<Words>> batches;
        for (const Ticket& ticket : tickets) {
            auto& ofNameSpace = batches[nameSpaceOf(ticket.id)];
            (ofNameSpace.empty() || ofNameSpace.back().size() == namesPerCall ? ofNameSpace.emplace_back()
                                                                              : ofNameSpace.back())
                .push_back(nameIn(ticket.id));
        }
        for (const auto& [nameSpace, all] : batches) {
            for (const Words& names : all) {
                Words words = command;
                words.insert(words.end(), {"--namespace", nameSpace,
                                           fmt::format("--selector={} in ({})", runLabel, join(names, ","))});
                if (const ToolOutput said = m_kubectl.run(std::move(words)); mustSucceed)
                    Kubectl::expectSuccess(said);
            }
        }
    }

    Context m_context;
    Kubectl m_kubectl{m_context};
    KubernetesOverview m_overview{m_context.target, m_kubectl};
    PodSamplers m_samplers{m_context};
    Duration m_wideAt{};
};

/// Pods that Kueue has admitted would hold its quota while they wait for their lane.
Autonomy autonomyOnKubernetes(const JobSpec& spec) {
    const bool isOnePod = spec.cluster.nodes <= 1 && !spec.dask;
    return {.caps = isOnePod && !spec.cluster.kueueQueue, .retries = isOnePod};
}

} // namespace

TargetType kubernetesType() {
    return {.takes = {.fields = {"on",          "worker_cwd",      "gpus",
                                 "tpus",        "limits.cpu",      "limits.memory",
                                 "namespace",   "image",           "mount",
                                 "grace",       "freeze",          "nodes",
                                 "requeue",     "toleration",      "node_selector",
                                 "pull_secret", "service_account", "restricted",
                                 "kueue_queue", "pod_patch"},
                      .dask = true},
            .open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Kubernetes>(context);
            },
            .describe = [](const ClusterDriver::Context& context,
                           const RemoteBatch& submission) { return manifestOf(objectsFor(context, submission, true)); },
            .review = reviewForKubernetes,
            .complete = completeForKubernetes,
            .autonomy = autonomyOnKubernetes,
            .cancelErases = true,
            .sampling = Sampling::WhileShown};
}

} // namespace pitwall
