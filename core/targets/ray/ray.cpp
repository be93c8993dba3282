#include "core/targets/ray/ray.h"

#include "core/base/field_reader.h"
#include "core/model/interactive.h"
#include "core/targets/ray/job_logs.h"
#include "core/targets/ray/job_request.h"
#include "core/targets/ray/nodes.h"
#include "core/targets/ray/package.h"

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

constexpr std::string_view actorPrefix = "_ray_internal_job_actor_";

class Ray : public ClusterDriver {
public:
    explicit Ray(const Context& context) : m_context(context) {}

    /// Ray has no tunnel of its own, so the node must be within reach, as the dashboard is.
    Route route(const Entrance& entrance, int, int) override {
        if (!entrance.node)
            failWith("Ray has not said on which node it runs.");
        return {entrance.node->substr(0, entrance.node->find('-'))};
    }

    ClusterState poll(const std::vector<Ticket>& tickets, bool) override {
        const Json listed = m_dashboard.get("/api/jobs/");
        if (!listed.is_array())
            failWith(m_context.target.address() + " does not answer as Ray's dashboard does");
        std::map<std::string, Job> jobs;
        std::set<std::string> timedOut;
        for (const Json& json : listed) {
            Job job = readRayJob(m_context.target, json);
            const std::string id = job.idOnTarget.value();
            noteStart(job, json);
            if (textAt(json, {"error_type"}) == "JOB_SUPERVISOR_ACTOR_START_TIMEOUT")
                timedOut.insert(id);
            jobs.emplace(id, std::move(job));
        }
        std::erase_if(m_starts, [&](const auto& entry) { return !jobs.contains(entry.first); });

        ClusterState state;
        // A dashboard without the state API can still run jobs, but one that has had it is more likely out of reach.
        const Status read = tryCall([&] { return m_nodes.describe(tenantsAmong(jobs), state), Done{}; });
        if (std::exchange(m_hadNodes, static_cast<bool>(read)) && !read)
            throw ErrorException(read.error());
        if (!read)
            state = {.facts = {{"Readings", "It gives no nodes: " + read.error().message}}};
        for (const Ticket& ticket : tickets) {
            auto found = jobs.extract(ticket.id);
            Job& job = state.ours.emplace_back(found ? std::move(found.mapped())
                                                     : remoteJob(m_context.target, ticket.id, JobState::Unknown));
            // Ray gives up on a job that has waited for a quarter of an hour, and it then goes over again.
            if (timedOut.contains(ticket.id))
                job = remoteJob(m_context.target, ticket.id, JobState::Skipped);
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
    std::vector<std::string> check(const RemoteBatch& submission) override {
        if (m_context.target.copiesDirectory && submission.spec.after.empty())
            filesToPack(m_context, submission.spec);
        return {};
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
    std::vector<RayTenant> tenantsAmong(std::map<std::string, Job>& jobs) const {
        std::vector<RayTenant> tenants;
        if (std::ranges::none_of(jobs, [](const auto& entry) { return entry.second.state == JobState::Running; }))
            return tenants;
        for (const auto& [id, actor] : supervisors("ALIVE")) {
            if (!jobs.contains(id) || jobs.at(id).state != JobState::Running)
                continue;
            tenants.push_back(
                {&jobs.at(id), textAt(actor, {"node_id"}), rayAmounts(at(actor, {"required_resources"}))});
            jobs.at(id).resources.gpus = countAt(actor, {"required_resources", "GPU"}).value_or(0);
        }
        return tenants;
    }

    /// Ray's "start" is the submission. A job that was seen to wait started after the last such sight.
    void noteStart(Job& job, const Json& json) {
        TimePoint& start = m_starts.try_emplace(job.idOnTarget.value(), job.submittedAt).first->second;
        if (job.state == JobState::Queued)
            start = std::max(start, wallClock());
        else if (!textAt(json, {"driver_node_id"}).empty() || !textAt(json, {"job_id"}).empty())
            job.progress.startedAt = std::min(start, job.progress.finishedAt.value_or(start));
    }

    Context m_context;
    RayDashboard m_dashboard{m_context};
    RayLogs m_logs{m_dashboard};
    std::map<std::string, TimePoint> m_starts;
    bool m_hadNodes = false;
    RayNodes m_nodes{m_context.target, m_dashboard};
};

} // namespace

TargetType rayType() {
    return {.takes = {.fields = {"on", "worker_cwd", "gpus", "tpus", "grace", "freeze"}, .terminal = false},
            .open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Ray>(context);
            },
            .describe = [](const ClusterDriver::Context& context,
                           const RemoteBatch& submission) { return describeRequests(context.target, submission); },
            .review = reviewForRay,
            .complete =
                [](JobSpec spec, const Target& target, const Environment&, const Site&) {
                    spec.cluster = spec.cluster.over(target.defaults);
                    if (spec.notebook)
                        setVariable(spec.environment, notebookAddressVariable, "0.0.0.0");
                    return spec;
                }};
}

} // namespace pitwall
