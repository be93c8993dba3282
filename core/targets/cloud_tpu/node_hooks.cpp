#include "core/targets/cloud_tpu/node_hooks.h"

#include "core/monitor/device_monitor.h"
#include "core/monitor/health_monitor.h"
#include "core/targets/cloud_tpu/worker_commands.h"
#include "core/targets/local/launch_order.h"

namespace pitwall {
namespace {

constexpr int workerKillTries = 3;
constexpr std::size_t mostWorkerKillsAtOnce = 64;

} // namespace

NodeHooks::NodeHooks(const BackendContext& context, DeviceMonitor& monitor, NodeProvider& nodes)
    : m_context(context), m_monitor(monitor), m_nodes(nodes), m_kills(context.loop, mostWorkerKillsAtOnce) {}

std::vector<std::string> NodeHooks::wrapCommand(const JobRecord& job, std::vector<std::string> command) const {
    const JobSpec& spec = job.batch->spec;
    if (!spec.onWorkers)
        return command;
    const JobDetail& detail = job.detail();
    const std::string& node = detail.progress.devices.front();

    Environment variables = overlaid({"PYTHONUNBUFFERED=1"}, SweepPoint(spec, job.position).variables());
    if (const TpuNode* listed = m_nodes.find(node))
        variables = overlaid(std::move(variables), nodeVariables(*listed, true));
    variables = overlaid(std::move(variables), identityVariables(job.id, detail.progress.attempt));
    return workerRunCommand(m_nodes.status().target, TpuName::parse(node).value(), detail.run->token, command,
                            variables, spec.workerDirectory);
}

void NodeHooks::afterExit(const JobRecord& job, const AttemptRecord& record, Released done) {
    if (record.startError || (record.exitCode == 0 && !record.stopReason) || job.detail().progress.devices.empty())
        return done(std::nullopt);
    // The job may have noticed a preemption first. That is its cause, and a retry must not go to the same node.
    m_context.sink.progressed(job.id, JobState::Stopping);
    m_nodes.afterFreshListing([this, &job, done = std::move(done)] { clearWorkers(job, workerKillTries, done); });
}

void NodeHooks::clearWorkers(const JobRecord& job, int triesLeft, const Released& done) {
    const std::string node = job.detail().progress.devices.front();
    const TpuNode* listed = m_nodes.find(node);
    const bool isDown = m_nodes.knowsAllNodes() && (!listed || listed->isDead() || listed->state == "STOPPED");
    if (!job.batch->spec.onWorkers || isDown)
        return done(std::nullopt);

    const AttemptHandle& handle = job.detail().run.value();
    const auto submitter = tryCall([&] { return m_context.store.submitter(job.batch->submitterId); });
    m_kills.run(
        [target = m_nodes.status().target, node, submitter, token = handle.token,
         grace = handle.killGrace.value_or(job.batch->spec.stopping.graceOrDefault())](const std::stop_token& stop) {
            return submitter
                       ? killOnWorkers(target, TpuName::parse(node).value(), token, grace, submitter->environment, stop)
                       : Status(submitter.error());
        },
        [=, this, &job](const Status& cleared) {
            if (!cleared && triesLeft > 1)
                return clearWorkers(job, triesLeft - 1, done);
            if (!cleared) {
                m_context.health.reportUnclearedNode(node, job.id, cleared.error().message);
                m_monitor.reassess();
            }
            done(std::nullopt);
        });
}

} // namespace pitwall
