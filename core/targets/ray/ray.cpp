#include "core/targets/ray/ray.h"

#include "core/base/field_reader.h"
#include "core/targets/cluster/slots.h"
#include "core/targets/ray/job_logs.h"
#include "core/targets/ray/job_request.h"
#include "core/targets/ray/package.h"

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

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

    ClusterState poll(const std::vector<Ticket>& tickets) override {
        const Json listed = m_dashboard.get("/api/jobs/");
        if (!listed.is_array())
            failWith(m_context.target.address() + " does not answer as Ray's dashboard does");
        std::map<std::string, Job> jobs;
        std::map<std::string, std::string> nodeOfJob;
        for (const Json& json : listed) {
            Job job = readRayJob(m_context.target, json);
            const std::string id = job.idOnTarget.value();
            noteStart(job, json);
            nodeOfJob[id] = textAt(json, {"driver_node_id"});
            jobs.emplace(id, std::move(job));
        }
        std::erase_if(m_starts, [&](const auto& entry) { return !jobs.contains(entry.first); });

        ClusterState state;
        // A dashboard without the state API can still run jobs.
        if (const Status read = tryCall([&] { return readResources(jobs), readNodes(jobs, nodeOfJob, state), Done{}; });
            !read)
            state = {.facts = {{"Readings", "It gives no nodes: " + read.error().message}}};
        for (const Ticket& ticket : tickets) {
            auto found = jobs.extract(ticket.id);
            Job& job = state.ours.emplace_back(found ? std::move(found.mapped())
                                                     : remoteJob(m_context.target, ticket.id, JobState::Unknown));
            if (!found &&
                m_dashboard.exchange({.url = RayDashboard::jobPath(ticket.id)}).status == RayDashboard::notFound) {
                job.state = JobState::Lost;
                job.progress = {.cause = "Ray no longer knows it. Its head node may have restarted.",
                                .causeKind = CauseKind::Lost};
            }
        }
        for (auto& [id, job] : jobs) {
            if (const auto token = m_context.tokenIn(id))
                state.tokens[job.id] = *token;
            state.others.push_back(std::move(job));
        }
        return state;
    }

    /// Ray has no dry run, and its autoscaler may find room for what no present node could take.
    void check(const RemoteBatch& submission) override {
        if (m_context.target.copiesDirectory && submission.spec.after.empty())
            filesToPack(m_context, submission.spec);
    }

    /// Returns the package's URI. Its name follows from its content, so that a node unpacks the same code only once.
    std::string stage(const JobSpec& spec) override {
        if (!m_context.target.copiesDirectory)
            return {};
        std::string archive = zipArchiveOf(spec.runDirectory(), filesToPack(m_context, spec));
        const std::string name = fmt::format("_ray_pkg_{:016x}.zip", stableHash(archive));
        m_dashboard.expectSuccess(m_dashboard.exchange({.url = "/api/packages/gcs/" + name,
                                                        .headers = {"Content-Type: application/octet-stream"},
                                                        .body = std::move(archive),
                                                        .deadline = std::chrono::minutes(10),
                                                        .method = "PUT"}));
        return "gcs://" + name;
    }

    Receipt submit(const RemoteBatch& submission, const std::string& package) override {
        for (std::size_t index = 0; index < submission.runs.size(); ++index) {
            const HttpReply reply =
                m_dashboard.exchange({.url = "/api/jobs/",
                                      .headers = {"Content-Type: application/json"},
                                      .body = jsonText(jobRequest(m_context.target, submission, index, package))});
            if (reply.status == RayDashboard::badRequest && index == 0)
                refuseField("", "Ray refuses it: " + RayDashboard::complaintIn(reply));
            // An id that Ray has already is answered with 500, and means that an earlier try got through.
            if (reply.status != RayDashboard::ok &&
                m_dashboard.exchange({.url = RayDashboard::jobPath(submissionIdOf(submission, index))}).status !=
                    RayDashboard::ok)
                m_dashboard.expectSuccess(reply);
        }
        return {idsOf(submission)};
    }

    std::optional<std::vector<std::string>> find(const RemoteBatch& submission) override {
        const HttpReply reply = m_dashboard.exchange({.url = RayDashboard::jobPath(submissionIdOf(submission, 0))});
        if (reply.status == RayDashboard::notFound)
            return std::nullopt;
        m_dashboard.expectSuccess(reply);
        return idsOf(submission);
    }

    void cancel(const std::vector<Ticket>& tickets, Duration) override {
        // Where that fails, the stop takes effect when the job starts.
        (void)tryCall([&] { return withdraw(tickets), Done{}; });
        for (const Ticket& ticket : tickets) {
            const HttpReply reply =
                m_dashboard.exchange({.url = RayDashboard::jobPath(ticket.id) + "/stop", .body = ""});
            if (reply.status == RayDashboard::badRequest)
                refuseField("", "Ray refuses: " + RayDashboard::complaintIn(reply));
            if (reply.status != RayDashboard::notFound)
                m_dashboard.expectSuccess(reply);
        }
    }

    /// A stop reaches a job only once it has started, so one that waits is ended through the actor that would run it.
    void withdraw(const std::vector<Ticket>& tickets) override {
        for (const auto& [id, actor] : supervisors("PENDING_CREATION")) {
            const std::string path = "/api/actors/kill?force_kill=true&no_restart=true&actor_id=" +
                                     percentEncoded(textAt(actor, {"actor_id"}));
            if (std::ranges::count(tickets, id, &Ticket::id) > 0 &&
                m_dashboard.exchange({.url = path}).status != RayDashboard::ok)
                failWith("This version of Ray cannot take back a job that waits.");
        }
    }

    LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) override { return m_logs.read(ticket.id, cursor); }

private:
    static std::vector<std::string> idsOf(const RemoteBatch& submission) {
        std::vector<std::string> ids;
        while (ids.size() < submission.runs.size())
            ids.push_back(submissionIdOf(submission, ids.size()));
        return ids;
    }

    /// The actors that run jobs, by the job's id.
    std::map<std::string, Json> supervisors(std::string_view state) const {
        const Json actors = m_dashboard.get(
            fmt::format("/api/v0/"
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

    void readNodes(std::map<std::string, Job>& jobs, const std::map<std::string, std::string>& nodeOfJob,
                   ClusterState& state) {
        const Json nodes = m_dashboard.get("/api/v0/nodes?limit=10000");
        const Json status = m_dashboard.get("/api/cluster_status");
        const Json& load = at(status, {"data", "clusterStatus", "loadMetricsReport"});
        const auto summary = tryCall([&] { return m_dashboard.get("/nodes?view=summary"); });

        std::set<std::string> types;
        for (const Json& node : at(nodes, {"data", "result", "result"})) {
            const std::string id = textAt(node, {"node_id"});

            // Ray lists for ever the nodes that its autoscaler has taken away.
            if (textAt(node, {"state"}) != "ALIVE")
                continue;
            ++state.nodeCount;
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
                    if (kind == DeviceKind::Gpu && job.state == JobState::Running && nodeOfJob.at(name) == id)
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
                std::ranges::move(devices, std::back_inserter(state.devices));
            }
        }
        state.offers.gpuTypes.assign(types.begin(), types.end());
        state.facts["Readings"] = "Ray tells how many GPUs of a node are in use, but not which";
        for (const char* resource : {"CPU", "GPU", "TPU"}) {
            if (const Json& use = at(load, {"usage", resource}); use.is_array() && use.size() == 2)
                state.facts[fmt::format("{}s in use", resource)] =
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
    RayDashboard m_dashboard{m_context};
    RayLogs m_logs{m_dashboard};
    std::map<std::string, TimePoint> m_starts;
    std::map<std::string, std::string> m_firstNodeAt;
    Slots m_slots;
};

} // namespace

TargetType rayType() {
    return {.takes = {.fields = {"worker_cwd", "gpus", "tpus", "freeze"}},
            .open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Ray>(context);
            },
            .describe = describeRequests,
            .review = reviewForRay};
}

} // namespace pitwall
