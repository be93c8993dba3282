#include "core/targets/ray/ray.h"

#include "core/base/field_reader.h"
#include "core/system/http.h"
#include "core/targets/cluster/slots.h"
#include "core/targets/ray/job_request.h"
#include "core/targets/ray/package.h"

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

constexpr int notFound = 404;
constexpr std::string_view actorPrefix = "_ray_internal_job_actor_";
constexpr std::string_view typePrefix = "accelerator_type:";

void takeReadings(Readings& readings, const Json& gpu) {
    const auto bytes = [&](std::string_view key) {
        return countAt(gpu, {key}) ? std::optional(*countAt(gpu, {key}) * mebibyte) : std::nullopt;
    };
    readings.utilizationPercent = numberAt(gpu, {"utilizationGpu"});
    readings.memoryUsedBytes = bytes("memoryUsed");
    readings.memoryTotalBytes = bytes("memoryTotal");
}

class Ray : public ClusterDriver {
public:
    explicit Ray(const Context& context) : m_context(context) {}

    ClusterState survey(const std::vector<Ticket>& tickets) override {
        const Json listed = get("/api/jobs/");
        if (!listed.is_array())
            failWith(m_context.target.address() + " does not answer as Ray's dashboard does");
        std::map<std::string, Job> jobs;
        m_listed.clear();
        for (const Json& json : listed) {
            Job job = readRayJob(m_context.target, json);
            const std::string id = job.idOnTarget.value();
            noteStart(job, json);
            m_listed[id] = json;
            jobs.emplace(id, std::move(job));
        }
        std::erase_if(m_starts, [&](const auto& entry) { return !jobs.contains(entry.first); });

        ClusterState survey;
        // A dashboard without the state API can still run jobs.
        if (const Status read = tryCall([&] { return readResources(jobs), readNodes(jobs, survey), Done{}; }); !read)
            survey = {.facts = {{"Readings", "It gives no nodes: " + read.error().message}}};
        for (const Ticket& ticket : tickets) {
            Job& job = survey.ours.emplace_back(jobs.contains(ticket.id)
                                                    ? jobs.at(ticket.id)
                                                    : remoteJob(m_context.target, ticket.id, JobState::Unknown));
            if (!jobs.contains(ticket.id) && exchange({.url = jobPath(ticket.id)}).status == notFound) {
                job.state = JobState::Lost;
                job.progress = {.cause = "Ray no longer knows it. Its head node may have restarted.",
                                .causeKind = CauseKind::Lost};
            }
        }
        const std::string origin = m_context.origin();
        for (auto& [id, job] : jobs) {
            if (!id.starts_with(origin))
                survey.others.push_back(std::move(job));
        }
        return survey;
    }

    /// Ray has no dry run, and its autoscaler may find room for what no present node could take.
    void check(const RemoteBatch& submission) override {
        if (m_context.target.copiesDirectory && submission.spec.after.empty())
            packageOf(m_context, submission.spec.directory);
    }

    std::vector<std::string> submit(const RemoteBatch& submission) override {
        std::string package;
        if (m_context.target.copiesDirectory) {
            std::string archive = packageOf(m_context, submission.spec.directory);
            const std::string name = fmt::format("_ray_pkg_{:016x}.zip", stableHash(archive));
            expectSuccess(exchange({.url = "/api/packages/gcs/" + name,
                                    .headers = {"Content-Type: application/octet-stream"},
                                    .body = std::move(archive),
                                    .deadline = std::chrono::minutes(10),
                                    .method = "PUT"}));
            package = "gcs://" + name;
        }
        for (std::size_t index = 0; index < submission.runs.size(); ++index) {
            const HttpReply reply =
                exchange({.url = "/api/jobs/",
                          .headers = {"Content-Type: application/json"},
                          .body = jsonText(jobRequest(m_context.target, submission, index, package))});
            if (reply.status == 400 && index == 0)
                refuseField("", "Ray refuses it: " + lastLineOf(reply));
            // An id that Ray has already is answered with 500, and means that an earlier try got through.
            if (reply.status != 200 && exchange({.url = jobPath(submissionIdOf(submission, index))}).status != 200)
                expectSuccess(reply);
        }
        return idsOf(submission);
    }

    std::optional<std::vector<std::string>> find(const RemoteBatch& submission) override {
        const HttpReply reply = exchange({.url = jobPath(submissionIdOf(submission, 0))});
        if (reply.status == notFound)
            return std::nullopt;
        expectSuccess(reply);
        return idsOf(submission);
    }

    void cancel(const std::vector<Ticket>& tickets, Duration) override {
        // Where that fails, the stop takes effect when the job starts.
        (void)tryCall([&] { return withdraw(tickets), Done{}; });
        for (const Ticket& ticket : tickets) {
            const HttpReply reply = exchange({.url = jobPath(ticket.id) + "/stop", .body = ""});
            if (reply.status == 400)
                refuseField("", "Ray refuses: " + lastLineOf(reply));
            if (reply.status != notFound)
                expectSuccess(reply);
        }
    }

    /// A stop reaches a job only once it has started, so one that waits is ended through the actor that would run it.
    void withdraw(const std::vector<Ticket>& tickets) override {
        for (const auto& [id, actor] : supervisors("PENDING_CREATION")) {
            const std::string path = "/api/actors/kill?force_kill=true&no_restart=true&actor_id=" +
                                     percentEncoded(textAt(actor, {"actor_id"}));
            if (std::ranges::count(tickets, id, &Ticket::id) > 0 && exchange({.url = path}).status != 200)
                failWith("This version of Ray cannot take back a job that waits.");
        }
    }

    std::string readLog(const Ticket& ticket, const LogPosition& position) override {
        const Json& job = m_listed[ticket.id];
        if (textAt(job, {"driver_node_id"}).empty())
            return {};
        const HttpReply reply = exchange({.url = jobPath(ticket.id) + "/logs"});
        if (reply.status == 400 || reply.status == notFound || reply.hopeless)
            refuseField("", "Ray gives no log of it: " + (reply.hopeless ? reply.problem : lastLineOf(reply)));
        expectSuccess(reply);

        // Ray writes two lines of its own among the job's.
        std::string log = textAt(parsedAnswer(reply.body, "Ray"), {"logs"});
        if (const auto end = log.find('\n');
            end != std::string::npos && log.substr(0, end).ends_with("Runtime env is setting up."))
            log.erase(0, end + 1);
        const std::string announcement =
            fmt::format("Running entrypoint for job {}: {}\n", ticket.id, textAt(job, {"entrypoint"}));
        if (const auto start = log.find(announcement); start != std::string::npos)
            log.erase(start, announcement.size());
        return newPartOf(log, position);
    }

private:
    static std::string jobPath(const std::string& id) { return "/api/jobs/" + percentEncoded(id); }

    static std::string lastLineOf(const HttpReply& reply) {
        return abbreviated(linesOf("-\n" + reply.body).back(), 300);
    }

    static std::vector<std::string> idsOf(const RemoteBatch& submission) {
        std::vector<std::string> ids;
        while (ids.size() < submission.runs.size())
            ids.push_back(submissionIdOf(submission, ids.size()));
        return ids;
    }

    /// The request's URL is a path.
    HttpReply exchange(HttpRequest request) const {
        const std::string base = m_context.target.url.value();
        request.url = base + request.url;
        request.bypassProxy = base.find("//127.") != std::string::npos || base.find("//localhost") != std::string::npos;
        if (const auto token = lookUp(m_context.environment, "RAY_AUTH_TOKEN"))
            request.headers.push_back("Authorization: Bearer " + printable(*token));
        return httpExchange(request, m_context.stop);
    }

    void expectSuccess(const HttpReply& reply) const {
        const std::string where = m_context.target.address();
        if (reply.status == 0)
            failWith(fmt::format("Cannot reach {}: {}.{}", where, reply.problem,
                                 reply.refused ? " Is the dashboard running, or its tunnel open?" : ""));
        if (reply.status == 401 || reply.status == 403)
            failWith(where + " wants a token. Set RAY_AUTH_TOKEN where Pitwall's engine starts.");
        if (reply.status != 200)
            failWith(fmt::format("{} answered {}: {}", where, reply.status, lastLineOf(reply)));
    }

    Json get(const std::string& path) const {
        const HttpReply reply = exchange({.url = path});
        expectSuccess(reply);
        return parsedAnswer(reply.body, m_context.target.address());
    }

    /// The actors that run jobs, by the job's id.
    std::map<std::string, Json> supervisors(std::string_view state) const {
        const Json actors =
            get(fmt::format("/api/v0/"
                            "actors?limit=10000&detail=1&filter_keys=class_name&filter_predicates=%3D&filter_values="
                            "JobSupervisor&filter_keys=state&filter_predicates=%3D&filter_values={}",
                            state));
        std::map<std::string, Json> found;
        for (const Json& actor : at(actors, {"data", "result", "result"})) {
            if (const std::string name = textAt(actor, {"name"}); name.starts_with(actorPrefix))
                found[name.substr(actorPrefix.size())] = actor;
        }
        return found;
    }

    /// The list of jobs does not say what they hold.
    void readResources(std::map<std::string, Job>& jobs) const {
        if (std::ranges::none_of(jobs, [](const auto& entry) { return entry.second.state == JobState::Running; }))
            return;
        for (const auto& [id, actor] : supervisors("ALIVE")) {
            if (jobs.contains(id))
                jobs.at(id).resources.gpus = countAt(actor, {"required_resources", "GPU"}).value_or(0);
        }
    }

    /// Ray's "start" is the submission. A job that was seen to wait started after the last such sight.
    void noteStart(Job& job, const Json& json) {
        TimePoint& start = m_starts.try_emplace(job.idOnTarget.value(), job.submittedAt).first->second;
        if (job.state == JobState::Queued)
            start = std::max(start, wallClock());
        else if (!textAt(json, {"driver_node_id"}).empty() || !textAt(json, {"job_id"}).empty())
            job.progress.startedAt = std::min(start, job.progress.finishedAt.value_or(start));
    }

    void readNodes(std::map<std::string, Job>& jobs, ClusterState& survey) {
        const Json nodes = get("/api/v0/nodes?limit=10000");
        const Json status = get("/api/cluster_status");
        const Json& load = at(status, {"data", "clusterStatus", "loadMetricsReport"});
        const auto summary = tryCall([&] { return get("/nodes?view=summary"); });

        std::set<std::string> types;
        for (const Json& node : at(nodes, {"data", "result", "result"})) {
            const std::string id = textAt(node, {"node_id"});

            // Ray lists for ever the nodes that its autoscaler has taken away.
            if (textAt(node, {"state"}) != "ALIVE")
                continue;
            ++survey.nodeCount;
            std::string model;
            for (const auto& item : at(node, {"resources_total"}).items()) {
                if (item.key().starts_with(typePrefix))
                    types.insert(model = item.key().substr(typePrefix.size()));
            }
            for (const auto& [resource, kind] :
                 {std::pair("GPU", DeviceKind::Gpu), std::pair("TPU", DeviceKind::Tpu)}) {
                auto devices = devicesOf(m_context.target, {nameOfNode(node), model.empty() ? resource : model, kind, 0,
                                                            countAt(node, {"resources_total", resource}).value_or(0)});
                std::vector<Slots::Claim> claims;
                for (auto& [name, job] : jobs) {
                    if (kind == DeviceKind::Gpu && job.state == JobState::Running &&
                        textAt(m_listed[name], {"driver_node_id"}) == id)
                        claims.push_back({&job, job.resources.gpus});
                }
                m_slots.assign(devices, claims);
                markUse(devices, at(load, {"usageByNode", id, resource}));
                for (const Json& machine :
                     summary&& kind == DeviceKind::Gpu ? at(*summary, {"data", "summary"}) : Json()) {
                    for (const Json& gpu :
                         textAt(machine, {"raylet", "nodeId"}) == id ? at(machine, {"gpus"}) : Json()) {
                        if (const int index = countAt(gpu, {"index"}).value_or(-1);
                            index >= 0 && index < std::ssize(devices))
                            takeReadings(devices[static_cast<std::size_t>(index)].readings, gpu);
                    }
                }
                std::ranges::move(devices, std::back_inserter(survey.devices));
            }
        }
        survey.offers.gpuTypes.assign(types.begin(), types.end());
        survey.facts["Readings"] = "Ray tells how many GPUs of a node are in use, but not which";
        for (const char* resource : {"CPU", "GPU", "TPU"}) {
            if (const Json& use = at(load, {"usage", resource}); use.is_array() && use.size() == 2)
                survey.facts[fmt::format("{}s in use", resource)] =
                    fmt::format("{:g} of {:g}", numberAt(use[0]).value_or(0), numberAt(use[1]).value_or(0));
        }
    }

    /// Several nodes may share a machine.
    std::string nameOfNode(const Json& node) {
        const std::string id = textAt(node, {"node_id"});
        const std::string address = textAt(node, {"node_ip"});
        return m_firstNodeAt.try_emplace(address, id).first->second == id ? address : address + '-' + id.substr(0, 4);
    }

    /// Tasks and actors hold devices too, and Ray gives only their sum.
    static void markUse(std::vector<Device>& devices, const Json& use) {
        const auto used = use.is_array() && !use.empty() ? numberAt(use[0]) : std::nullopt;
        double unexplained =
            used.value_or(0) - static_cast<double>(std::ranges::count_if(
                                   devices, [](const Device& device) { return !device.jobs.empty(); }));
        for (Device& device : devices) {
            if (device.jobs.empty() && (!used || unexplained-- > 0))
                makeUnavailable(device, used ? "is in use by tasks or actors" : "may be in use, as Ray does not say");
        }
    }

    Context m_context;
    /// By id, as of the last survey.
    std::map<std::string, Json> m_listed;
    std::map<std::string, TimePoint> m_starts;
    std::map<std::string, std::string> m_firstNodeAt;
    Slots m_slots;
};

} // namespace

TargetType rayType() {
    return {.open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Ray>(context);
            },
            .describe = describeRequests,
            .review = reviewForRay};
}

} // namespace pitwall
