#include "core/targets/kubernetes/kubernetes.h"

#include "core/base/field_reader.h"
#include "core/targets/kubernetes/manifest.h"
#include "core/targets/kubernetes/objects.h"

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

using Words = std::vector<std::string>;

// Every node and every pod of a large cluster are megabytes, so they are asked for less often than our own.
constexpr int pollsPerOverview = 3;
constexpr std::size_t namesPerCall = 200;

bool says(const ToolOutput& output, std::string_view text) {
    return output.errors.find(text) != std::string::npos;
}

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

class Kubernetes : public ClusterDriver {
public:
    explicit Kubernetes(const Context& context) : m_context(context) {}

    ClusterState survey(const std::vector<Ticket>& tickets) override {
        const Target& target = m_context.target;
        if (steadyClock() >= m_nextOverview)
            readOverview();

        std::set<std::string> nameSpaces{ownNameSpace()};
        for (const Ticket& ticket : tickets)
            nameSpaces.insert(nameSpaceOf(ticket.id));
        m_pods.clear();
        m_refusals.clear();
        std::map<std::string, Json> jobs;
        for (const std::string& nameSpace : nameSpaces) {
            for (Json& item : itemsOf(output({"get", "jobs,pods", "--namespace", nameSpace, "--output=json"}))) {
                Json& place = textAt(item, {"kind"}) == "Pod" ? m_pods[idOfPod(item)] : jobs[qualifiedName(item)];
                place = std::move(item);
            }
        }
        for (const Json& pod : m_acceleratedPods) {
            if (!nameSpaces.contains(nameSpaceOf(qualifiedName(pod))))
                m_pods[idOfPod(pod)] = pod;
        }

        std::map<std::string, Job> sighted;
        for (const auto& [id, pod] : m_pods)
            sighted.emplace(id, readPod(target, pod, id)).first->second.own = nameSpaceOf(id) == ownNameSpace();
        ClusterState survey{.nodeCount = std::ssize(m_nodes), .offers = {.nameSpaces = m_nameSpaces}, .facts = m_facts};
        placePods(sighted, survey);

        // A sidecar keeps its pod and the devices after the job has ended, whose log has been copied by now.
        std::vector<Ticket> lingering = std::exchange(m_lingering, {});
        std::erase_if(lingering,
                      [&](const Ticket& each) { return std::ranges::count(tickets, each.id, &Ticket::id) > 0; });
        remove("jobs", lingering, {});

        for (const Ticket& ticket : tickets) {
            auto found = sighted.extract(ticket.id);
            survey.ours.push_back(found ? std::move(found.mapped()) : withoutPod(ticket, jobs));
            if (found && isFinished(survey.ours.back().state) &&
                textAt(m_pods.at(ticket.id), {"status", "phase"}) == "Running")
                m_lingering.push_back(ticket);
            // A Service would outlive its scheduler.
            if (found && isFinished(survey.ours.back().state) &&
                textAt(m_pods.at(ticket.id), {"metadata", "labels", "pitwall/role"}) == "scheduler")
                remove("services", {ticket}, {});
        }
        const std::string origin = m_context.origin().substr(std::string_view("pitwall").size());
        for (auto& [id, job] : sighted) {
            if (id.find(origin) == std::string::npos)
                survey.others.push_back(std::move(job));
        }
        return survey;
    }

    void check(const RemoteBatch& submission) override { create(submission, true); }

    std::vector<std::string> submit(const RemoteBatch& submission) override {
        create(submission, false);
        return idsOf(submission);
    }

    /// Objects are created one by one, so some may be there. The others then count as deleted.
    std::optional<std::vector<std::string>> find(const RemoteBatch& submission) override {
        const auto ids = idsOf(submission);
        const std::string found = output({"get", "job", nameIn(ids.front()), "--namespace", nameSpaceOf(ids.front()),
                                          "--ignore-not-found", "--output=name"});
        return found.empty() ? std::nullopt : std::optional(ids);
    }

    bool cancelErases() const override { return true; }

    void cancel(const std::vector<Ticket>& tickets, Duration grace) override {
        std::vector<Ticket> runs;
        // With none, the API would forget the pod while it still runs.
        const std::string period =
            fmt::format("--grace-period={}", std::max<std::int64_t>(1, grace / std::chrono::seconds(1)));
        for (const Ticket& ticket : tickets) {
            if (const auto pod = m_pods.find(ticket.id); pod != m_pods.end() && runOf(pod->second).empty())
                expectSuccess(kubectl({"delete", "pod", nameIn(ticket.id), "--namespace", nameSpaceOf(ticket.id),
                                       "--wait=false", "--ignore-not-found", period}));
            else
                runs.push_back(ticket);
        }
        // The pods go first, as a Job would take them along with their usual grace period.
        for (const char* kind : {"pods", "jobs", "services"})
            remove(kind, runs, period);
    }

    void withdraw(const std::vector<Ticket>& tickets) override {
        const ClusterState now = survey(tickets);
        std::vector<Ticket> waiting;
        for (std::size_t index = 0; index < tickets.size(); ++index) {
            if (now.ours[index].state == JobState::Queued)
                waiting.push_back(tickets[index]);
        }
        cancel(waiting, {});
    }

    std::string readLog(const Ticket& ticket, const LogPosition& position) override {
        const auto pod = m_pods.find(ticket.id);
        if (pod == m_pods.end() || !readPod(m_context.target, pod->second, {}).progress.startedAt)
            return {};
        Words words{"logs", textAt(pod->second, {"metadata", "name"}), "--namespace", nameSpaceOf(ticket.id)};
        if (!runOf(pod->second).empty())
            words.emplace_back("--container=base");
        const ToolOutput log = kubectl(words);
        if (says(log, "NotFound") || log.out.starts_with("unable to retrieve container logs"))
            return {};
        expectSuccess(log);
        return newPartOf(log.out, position);
    }

    std::string daskPage(const Ticket& ticket, const std::string& path) override {
        const auto pod = m_pods.find(ticket.id);
        if (pod == m_pods.end())
            failWith("Its scheduler has no pod yet");
        return output({"get", "--request-timeout=3s", "--raw",
                       fmt::format("/api/v1/namespaces/{}/pods/{}:{}/proxy{}", nameSpaceOf(ticket.id),
                                   textAt(pod->second, {"metadata", "name"}), daskWebPort, path)});
    }

private:
    ToolOutput kubectl(Words words, std::string_view input = {}) const {
        words.insert(words.begin(), {"kubectl", "--request-timeout=30s"});
        if (m_context.target.context)
            words.push_back("--context=" + *m_context.target.context);
        return runTool(m_context, words, input, input.empty() ? toolDeadline : 10 * toolDeadline);
    }

    static void expectSuccess(const ToolOutput& output) {
        if (output.status == 0)
            return;
        const auto lines = linesOf(output.errors);
        const std::string last = lines.empty() ? output.complaint() : abbreviated(lines.back(), 500);
        if (says(output, "(Forbidden)") || says(output, "(Invalid)") || says(output, "(BadRequest)") ||
            says(output, "(NotFound)") || says(output, " is invalid") || says(output, "denied the request"))
            refuseField("", "Kubernetes refuses: " + last);
        failWith("kubectl failed: " + last +
                 (says(output, "logged in") || says(output, "credentials") ? " Sign in as you do for kubectl." : ""));
    }

    std::string output(Words words) const {
        ToolOutput said = kubectl(std::move(words));
        expectSuccess(said);
        return std::move(said.out);
    }

    static Json::array_t itemsOf(const std::string& text) {
        Json list = parsedAnswer(text, "kubectl");
        if (!at(list, {"items"}).is_array())
            failWith("kubectl's answer is not a list");
        return std::move(list["items"].get_ref<Json::array_t&>());
    }

    /// Nothing if the user has no right to it.
    std::optional<Json::array_t> listIfAllowed(Words words) const {
        words.insert(words.begin(), {"get", "--output=json"});
        const ToolOutput said = kubectl(std::move(words));
        if (says(said, "(Forbidden)"))
            return std::nullopt;
        expectSuccess(said);
        return itemsOf(said.out);
    }

    std::string ownNameSpace() const { return m_context.target.defaults.nameSpace.value_or("default"); }

    void readOverview() {
        const auto nodes = listIfAllowed({"nodes"});
        // On a large cluster this may time out, which must not keep us from our own jobs.
        const auto listed = tryCall([&] {
            return nodes ? listIfAllowed({"pods", "--all-namespaces",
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
            for (const Json& nameSpace : listIfAllowed({"namespaces"}).value_or(Json::array_t()))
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

    void placePods(std::map<std::string, Job>& sighted, ClusterState& survey) {
        std::map<std::pair<std::string, std::string>, std::vector<Slots::Claim>> claims;
        for (auto& [id, job] : sighted) {
            for (const auto& [resource, count] :
                 isActive(job.state) ? acceleratorsOf(m_pods.at(id)) : std::map<std::string, int>())
                claims[{textAt(m_pods.at(id), {"spec", "nodeName"}), resource}].push_back({&job, count});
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
                    survey.devices.push_back(std::move(device));
                }
            }
        }
        survey.offers.gpuTypes.assign(types.begin(), types.end());
    }

    Job withoutPod(const Ticket& ticket, const std::map<std::string, Json>& jobs) {
        Job job = remoteJob(m_context.target, ticket.id, JobState::Lost);
        const auto found = jobs.find(ticket.id);
        const auto count = [&](const char* key) {
            return found == jobs.end() ? 0 : countAt(found->second, {"status", key}).value_or(0);
        };
        job.progress = {.cause = "It was deleted from Kubernetes before its end was seen.",
                        .causeKind = CauseKind::Lost};
        if (found == jobs.end() && m_partlyRefused.contains(ticket.token)) {
            job.state = JobState::Failed;
            job.progress = {.cause = m_partlyRefused.at(ticket.token), .causeKind = CauseKind::CannotStart};
        } else if (count("succeeded") > 0) {
            job.state = JobState::Succeeded;
            job.progress = {.exitCode = 0};
        } else if (count("failed") > 0) {
            job.state = JobState::Failed;
            job.progress = {.cause = "Its pod failed or was evicted, and is gone with its exit status.",
                            .causeKind = CauseKind::Lost};
        } else if (found != jobs.end()) {
            job.state = JobState::Queued;
            job.progress = {};
            job.waitingReason = whyNoPod(ticket.id);
        }
        return job;
    }

    /// A quota or a policy that refuses the pod shows only in an event.
    std::string whyNoPod(const std::string& id) {
        const auto [events, isNew] = m_refusals.try_emplace(nameSpaceOf(id));
        if (isNew)
            events->second =
                listIfAllowed({"events", "--namespace", nameSpaceOf(id), "--field-selector=reason=FailedCreate"})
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

    void create(const RemoteBatch& submission, bool dryRun) {
        ToolOutput said = kubectl({"create", "--namespace", nameSpaceOf(idsOf(submission).front()), "--validate=false",
                                   dryRun ? "--dry-run=server" : "--dry-run=none", "--filename=-"},
                                  (dryRun ? fullManifestFor : manifestFor)(m_context.target, submission));
        // Its names come from the token, so what an earlier try made is not made again.
        auto complaints = linesOf(said.errors);
        const auto repeats = std::erase_if(complaints, [](const std::string& line) {
            return line.find("(AlreadyExists)") != std::string::npos || line.starts_with("Warning:");
        });
        said.errors = join(complaints, "\n");
        if (repeats > 0 && complaints.empty())
            return;
        const Status created = tryCall([&] { return expectSuccess(said), Done{}; });
        // The runs that were created are going, whatever was said of the rest.
        if (!created && created.error().kind == ErrorKind::BadInput && !dryRun && (!said.out.empty() || repeats > 0))
            m_partlyRefused[submission.token] = created.error().message;
        else
            Status(created).orThrow();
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
                const ToolOutput said = kubectl({"delete", kind, "--namespace", nameSpace, "--wait=false",
                                                 kind == "pods" ? period : "--cascade=background",
                                                 fmt::format("--selector={} in ({})", runLabel, join(names, ","))});
                // One who may not see Services has made none.
                if (kind != "services")
                    expectSuccess(said);
            }
        }
    }

    Context m_context;
    Duration m_nextOverview{};
    Json::array_t m_nodes;
    Json::array_t m_acceleratedPods;
    bool m_seesAllPods = false;
    std::vector<std::string> m_nameSpaces;
    std::map<std::string, std::string> m_facts;
    /// By id, as of the last survey.
    std::map<std::string, Json> m_pods;
    /// By namespace, as of the last survey.
    std::map<std::string, Json::array_t> m_refusals;
    std::vector<Ticket> m_lingering;
    /// By token.
    std::map<std::string, std::string> m_partlyRefused;
    Slots m_slots;
};

} // namespace

TargetType kubernetesType() {
    return {.open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Kubernetes>(context);
            },
            .describe = fullManifestFor,
            .review = reviewForKubernetes,
            .complete = completeForKubernetes};
}

} // namespace pitwall
