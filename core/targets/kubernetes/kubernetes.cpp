#include "core/targets/kubernetes/kubernetes.h"

#include "core/system/log.h"
#include "core/targets/kubernetes/frozen_code.h"
#include "core/targets/kubernetes/manifest.h"
#include "core/targets/kubernetes/objects.h"
#include "core/targets/kubernetes/pod_log.h"

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

using Words = Kubectl::Words;

// Every node and every pod of a large cluster are megabytes, so they are asked for less often than our own.
constexpr int pollsPerOverview = 3;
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

std::set<std::string> nameSpacesOf(const std::vector<Ticket>& tickets) {
    std::set<std::string> nameSpaces;
    for (const Ticket& ticket : tickets)
        nameSpaces.insert(nameSpaceOf(ticket.id));
    return nameSpaces;
}

/// What some namespaces hold at one moment.
struct Listing {
    /// Both by id.
    std::map<std::string, Json> pods;
    std::map<std::string, Json> jobs;
    /// The events that tell why a pod was not created, by namespace. They are asked for only when one is missing.
    std::map<std::string, Json::array_t> refusals;
};

class Kubernetes : public ClusterDriver {
public:
    explicit Kubernetes(const Context& context) : m_context(context) {}

    ClusterState poll(const std::vector<Ticket>& tickets) override {
        if (steadyClock() >= m_nextOverview)
            readOverview();
        auto nameSpaces = nameSpacesOf(tickets);
        nameSpaces.insert(ownNameSpace());
        // The overview is too old to say whether a run of ours is still going.
        for (const Json& pod : m_acceleratedPods) {
            if (m_context.tokenIn(runOf(pod)))
                nameSpaces.insert(nameSpaceOf(qualifiedName(pod)));
        }
        Listing listing = list(nameSpaces);
        for (const Json& pod : m_acceleratedPods) {
            if (!nameSpaces.contains(nameSpaceOf(qualifiedName(pod))))
                listing.pods[idOfPod(pod)] = pod;
        }

        std::map<std::string, Job> seen;
        for (const auto& [id, pod] : listing.pods)
            seen.emplace(id, readPod(m_context.target, pod, id));
        ClusterState state{.nodeCount = std::ssize(m_nodes), .offers = {.nameSpaces = m_nameSpaces}, .facts = m_facts};
        placePods(listing, seen, state);

        for (const Ticket& ticket : tickets) {
            auto found = seen.extract(ticket.id);
            state.ours.push_back(found ? std::move(found.mapped()) : withoutPod(ticket, listing));
        }
        for (auto& [id, job] : seen) {
            // Kubernetes does not record who made a pod, and a namespace may be shared.
            const auto token = m_context.tokenIn(runOf(listing.pods.at(id)));
            job.own = token.has_value();
            if (token)
                state.tokens[job.id] = *token;
            state.others.push_back(std::move(job));
        }
        return state;
    }

    void check(const RemoteBatch& submission) override { Kubectl::expectSuccess(create(submission, true)); }

    std::string stage(const JobSpec& spec) override {
        if (spec.snapshot)
            uploadCode(m_context, *spec.snapshot, spec.cluster.nameSpace.value_or(ownNameSpace()));
        return {};
    }

    /// Its names come from the token, so what an earlier try made is not made again.
    Receipt submit(const RemoteBatch& submission, const std::string&) override {
        ToolOutput said = create(submission, false);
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
        if (problem.kind != ErrorKind::BadInput || present.empty())
            throw ErrorException(problem);
        // The runs that were created are going, whatever was said of the rest.
        receipt.refusal = problem.message;
        for (std::string& id : receipt.ids) {
            if (present.find(fmt::format("/{}\n", nameIn(id))) == std::string::npos &&
                present.find(fmt::format("\"{}\"", nameIn(id))) == std::string::npos)
                id.clear();
        }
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
            if (const auto pod = ticket.token.empty() ? podOf(ticket) : std::nullopt; pod && runOf(*pod).empty())
                m_kubectl.output({"delete", "pod", nameIn(ticket.id), "--namespace", nameSpaceOf(ticket.id),
                                  "--wait=false", "--ignore-not-found", period});
            else
                runs.push_back(ticket);
        }
        // The pods go first, as a Job would take them along with their usual grace period.
        for (const char* kind : {"pods", "jobs", "services"})
            remove(kind, runs, period);
    }

    void withdraw(const std::vector<Ticket>& tickets) override {
        Listing listing = list(nameSpacesOf(tickets));
        std::vector<Ticket> waiting;
        std::ranges::copy_if(tickets, std::back_inserter(waiting), [&](const Ticket& ticket) {
            const auto pod = listing.pods.find(ticket.id);
            return (pod == listing.pods.end() ? withoutPod(ticket, listing)
                                              : readPod(m_context.target, pod->second, {}))
                       .state == JobState::Queued;
        });
        cancel(waiting, {});
    }

    /// A sidecar would keep its pod and the devices after the job has ended, and a Service outlive its scheduler.
    void release(const std::vector<Ticket>& tickets) override {
        Listing listing = list(nameSpacesOf(tickets));
        std::vector<Ticket> lingering;
        std::vector<Ticket> schedulers;
        for (const Ticket& ticket : tickets) {
            const Json& pod = listing.pods[ticket.id];
            if (textAt(pod, {"status", "phase"}) == "Running")
                lingering.push_back(ticket);
            if (textAt(pod, {"metadata", "labels", "pitwall/role"}) == "scheduler")
                schedulers.push_back(ticket);
        }
        remove("jobs", lingering, {});
        remove("services", schedulers, {});
    }

    LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) override {
        const auto pod = podOf(ticket);
        if (!pod || !readPod(m_context.target, *pod, {}).progress.startedAt)
            return {};
        Words words{"logs", textAt(*pod, {"metadata", "name"}), "--namespace", nameSpaceOf(ticket.id), "--timestamps"};
        if (!runOf(*pod).empty())
            words.emplace_back("--container=base");
        if (!cursor.anchor.empty())
            words.push_back("--since-time=" + cursor.anchor);
        StampedLog log(cursor);
        const ToolOutput said = m_kubectl.run(words, {}, [&](std::string_view output) { return log.take(output); });
        if (hasReason(said.errors, "NotFound"))
            return {};
        Kubectl::expectSuccess(said);
        return log.finish();
    }

    std::string daskPage(const Ticket& ticket, const std::string& path) override {
        const auto pod = podOf(ticket);
        if (!pod)
            failWith("Its scheduler has no pod yet");
        return m_kubectl.output({"get", "--request-timeout=3s", "--raw",
                                 fmt::format("/api/v1/namespaces/{}/pods/{}:{}/proxy{}", nameSpaceOf(ticket.id),
                                             textAt(*pod, {"metadata", "name"}), daskWebPort, path)});
    }

private:
    Listing list(const std::set<std::string>& nameSpaces) const {
        Listing listing;
        for (const std::string& nameSpace : nameSpaces) {
            for (Json& item : m_kubectl.list({"jobs,pods", "--namespace", nameSpace})) {
                Json& place =
                    textAt(item, {"kind"}) == "Pod" ? listing.pods[idOfPod(item)] : listing.jobs[qualifiedName(item)];
                place = std::move(item);
            }
        }
        return listing;
    }

    /// Without a token, the id may be a run's name or a pod's own.
    std::optional<Json> podOf(const Ticket& ticket) const {
        const std::string name = nameIn(ticket.id);
        const auto matching = [&](const std::string& selector) {
            return m_kubectl.list({"pods", "--namespace", nameSpaceOf(ticket.id), selector});
        };
        auto pods = ticket.token.empty() ? matching("--field-selector=metadata.name=" + name) : Json::array_t();
        if (pods.empty() && name.size() <= longestLabel)
            pods = matching(fmt::format("--selector={}={}", runLabel, name));
        if (pods.empty())
            return std::nullopt;
        return std::optional<Json>(std::in_place, std::move(pods.back()));
    }

    std::string ownNameSpace() const { return m_context.target.defaults.nameSpace.value_or("default"); }

    void readOverview() {
        const auto nodes = m_kubectl.listIfAllowed({"nodes"});
        // On a large cluster this may time out, which must not keep us from our own jobs.
        const auto listed = tryCall([&] {
            return nodes ? m_kubectl.listIfAllowed({"pods", "--all-namespaces",
                                                    "--field-selector=status.phase!=Succeeded,status.phase!=Failed"})
                         : std::nullopt;
        });
        const auto pods = listed ? *listed : std::nullopt;
        m_nodes = nodes.value_or(Json::array_t());
        m_seesAllPods = pods.has_value();
        m_acceleratedPods = pods.value_or(Json::array_t());
        std::erase_if(m_acceleratedPods, [](const Json& pod) { return acceleratorsOf(pod).empty(); });

        if (m_nameSpaces.empty()) {
            std::set<std::string> names{ownNameSpace()};
            for (const Json& nameSpace : m_kubectl.listIfAllowed({"namespaces"}).value_or(Json::array_t()))
                names.insert(textAt(nameSpace, {"metadata", "name"}));
            m_nameSpaces.assign(names.begin(), names.end());
        }
        m_facts = {{"Readings", nodes ? "Kubernetes tells how many devices a pod holds, but not which, nor their load"
                                      : "You may not list the nodes, so no devices are shown"}};
        for (const Json& node : m_nodes) {
            if (const std::string version = textAt(node, {"status", "nodeInfo", "kubeletVersion"}); !version.empty())
                m_facts["Version"] = printable(version);
        }
        m_nextOverview =
            steadyClock() + (listed ? pollsPerOverview * m_context.target.pollInterval : std::chrono::minutes(10));
    }

    void placePods(const Listing& listing, std::map<std::string, Job>& seen, ClusterState& state) {
        std::map<std::pair<std::string, std::string>, std::vector<Slots::Claim>> claims;
        for (auto& [id, job] : seen) {
            for (const auto& [resource, count] :
                 isActive(job.state) ? acceleratorsOf(listing.pods.at(id)) : std::map<std::string, int>())
                claims[{textAt(listing.pods.at(id), {"spec", "nodeName"}), resource}].push_back({&job, count});
        }
        std::set<std::string> types;
        for (const Json& node : m_nodes) {
            for (auto& [resource, devices] : readNode(m_context.target, node)) {
                m_slots.assign(devices, claims[{textAt(node, {"metadata", "name"}), resource}]);
                for (Device& device : devices) {
                    if (device.isGpu())
                        types.insert({resource, device.name});
                    if (!m_seesAllPods && device.schedulable && device.jobs.empty())
                        makeUnavailable(device, "may be in use in a namespace that you cannot see");
                    state.devices.push_back(std::move(device));
                }
            }
        }
        state.offers.gpuTypes.assign(types.begin(), types.end());
    }

    Job withoutPod(const Ticket& ticket, Listing& listing) const {
        const auto& jobs = listing.jobs;
        Job job = remoteJob(m_context.target, ticket.id, JobState::Lost);
        const auto found = jobs.find(ticket.id);
        const auto count = [&](const char* key) {
            return found == jobs.end() ? 0 : countAt(found->second, {"status", key}).value_or(0);
        };
        job.progress = {.cause = "It was deleted from Kubernetes before its end was seen.",
                        .causeKind = CauseKind::Lost};
        if (count("succeeded") > 0) {
            job.state = JobState::Succeeded;
            job.progress = {.exitCode = 0};
        } else if (count("failed") > 0) {
            job.state = JobState::Failed;
            job.progress = {.cause = "Its pod failed or was evicted, and is gone with its exit status.",
                            .causeKind = CauseKind::Lost};
        } else if (found != jobs.end()) {
            job.state = JobState::Queued;
            job.progress = {};
            job.waitingReason = whyNoPod(ticket.id, listing);
        }
        return job;
    }

    /// A quota or a policy that refuses the pod shows only in an event.
    std::string whyNoPod(const std::string& id, Listing& listing) const {
        const auto [events, isNew] = listing.refusals.try_emplace(nameSpaceOf(id));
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

    ToolOutput create(const RemoteBatch& submission, bool dryRun) const {
        return m_kubectl.run({"create", "--namespace", nameSpaceOf(idsOf(submission).front()), "--validate=false",
                              "--output=name", dryRun ? "--dry-run=server" : "--dry-run=none", "--filename=-"},
                             (dryRun ? fullManifestFor : manifestFor)(m_context.target, submission));
    }

    void remove(const std::string& kind, const std::vector<Ticket>& tickets, const std::string& period) const {
        std::map<std::string, std::vector<Words>> batches;
        for (const Ticket& ticket : tickets) {
            auto& ofNameSpace = batches[nameSpaceOf(ticket.id)];
            (ofNameSpace.empty() || ofNameSpace.back().size() == namesPerCall ? ofNameSpace.emplace_back()
                                                                              : ofNameSpace.back())
                .push_back(nameIn(ticket.id));
        }
        for (const auto& [nameSpace, all] : batches) {
            for (const Words& names : all) {
                const ToolOutput said =
                    m_kubectl.run({"delete", kind, "--namespace", nameSpace, "--wait=false",
                                   kind == "pods" ? period : "--cascade=background",
                                   fmt::format("--selector={} in ({})", runLabel, join(names, ","))});
                // One who may not see Services has made none.
                if (kind != "services")
                    Kubectl::expectSuccess(said);
            }
        }
    }

    Context m_context;
    Kubectl m_kubectl{m_context};
    Duration m_nextOverview{};
    Json::array_t m_nodes;
    Json::array_t m_acceleratedPods;
    bool m_seesAllPods = false;
    std::vector<std::string> m_nameSpaces;
    std::map<std::string, std::string> m_facts;
    Slots m_slots;
};

} // namespace

TargetType kubernetesType() {
    return {.takes = {.fields = {"on", "worker_cwd", "gpus", "tpus", "limits.cpu", "limits.memory", "namespace",
                                 "image", "mount", "grace", "freeze"},
                      .dask = true},
            .open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Kubernetes>(context);
            },
            .describe = fullManifestFor,
            .review = reviewForKubernetes,
            .complete = completeForKubernetes,
            .cancelErases = true};
}

} // namespace pitwall
