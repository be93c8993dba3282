#include "core/targets/cloud_tpu/cloud_tpu_backend.h"

#include "core/base/field_reader.h"
#include "core/health/node_conditions.h"
#include "core/monitor/health_monitor.h"

namespace pitwall {
namespace {

constexpr Duration firstListingPatience = std::chrono::seconds(5);
constexpr const char* outOfReach = "the job runs on a TPU's workers; reach those with 'gcloud compute tpus tpu-vm ssh'";

} // namespace

CloudTpuBackend::CloudTpuBackend(const BackendContext& context, const Target& target, Capabilities capabilities,
                                 DeviceMonitor& monitor, JobRunner& runner)
    : SupervisedBackend(context.loop, target, std::move(capabilities), runner), m_context(context), m_monitor(monitor),
      m_nodes(std::make_shared<NodeProvider>(context.loop, target, context.paths.serviceEnvironment(),
                                             [this](const std::vector<Event>& surprises) { takeListing(surprises); })),
      m_hooks(context, monitor, *m_nodes), m_firstListing(context.loop, firstListingPatience) {
    m_monitor.add(m_nodes);
    m_monitor.keep(*m_nodes, m_nodes->lastSample());
}

bool CloudTpuBackend::isOnWorkers(JobId job) const {
    return m_context.journal.live(job)->batch->spec.onWorkers;
}

void CloudTpuBackend::openTerminal(const TerminalRequest& request, Receiver<TerminalAccess> done) {
    if (isOnWorkers(request.job))
        return done(badInput(outOfReach));
    SupervisedBackend::openTerminal(request, std::move(done));
}

void CloudTpuBackend::route(JobId job, int port, int portHere, Receiver<Route> done) {
    if (isOnWorkers(job))
        return done(badInput(outOfReach));
    SupervisedBackend::route(job, port, portHere, std::move(done));
}

CloudTpuBackend::~CloudTpuBackend() {
    m_monitor.remove(*m_nodes);
}

void CloudTpuBackend::check(Candidate candidate, Receiver<Checked> done) {
    if (const Status fit = tryCall([&] { return refuseUnfit(candidate.spec), Done{}; }); !fit)
        return done(fit.error());
    const auto launcher = candidate.spec.onWorkers ? std::optional<std::string>("gcloud") : std::nullopt;
    checkFiles(std::move(candidate), launcher, std::move(done));
}

void CloudTpuBackend::refuseUnfit(const JobSpec& spec) const {
    if (spec.resources.gpus > 0 || spec.resources.tpus > 0)
        refuseField(spec.resources.gpus > 0 ? "gpus" : "tpus",
                    "a job on a Cloud TPU target gets a whole node, and no device of this machine");
    if (spec.workerDirectory && !spec.onWorkers)
        refuseField("worker_cwd", "it is for a job that runs on the workers");
    if (!spec.onWorkers)
        return;

    if (spec.freezes)
        refuseField("freeze", "code is not copied to the workers");
    if (spec.pythonEnvironment)
        refuseField("python_env", "an environment of this machine cannot be activated on the workers");
    if (spec.resources.limits != HostAmounts{})
        refuseField(spec.resources.limits.cpus ? "limits.cpu" : "limits.memory",
                    "it cannot be enforced on the workers");
    const DeviceSample sample = m_nodes->lastSample();
    for (const SampledDevice& card : sample.cards) {
        if (card.device.number() == spec.nodeName() && card.device.node->isVm == false)
            refuseField("on_workers", card.device.label() + " is not a TPU VM, so nothing can run on its workers");
    }
}

void CloudTpuBackend::refresh(const NodeChangeRequest& change) {
    if (change.interrupts)
        m_nodes->expectChange(change.node);
    m_nodes->afterFreshListing([] {});
}

void CloudTpuBackend::takeListing(const std::vector<Event>& surprises) {
    for (const Event& event : surprises)
        m_context.health.record(event);
    setStatus(m_nodes->status());
    m_monitor.keep(*m_nodes, m_nodes->lastSample());
    m_monitor.reassess();
    abortJobsOnDeadNodes();
    m_firstListing.arrive();
}

void CloudTpuBackend::abortJobsOnDeadNodes() {
    for (const RunningJob& job : m_runner.runningJobs()) {
        if (job.devices.empty() ||
            m_context.journal.live(job.id)->batch->spec.targetName() != m_nodes->status().target.name)
            continue;
        const std::string& name = job.devices.front();
        const TpuNode* node = m_nodes->find(name);
        const auto why = node                       ? whyUnrecoverable(*node)
                         : m_nodes->knowsAllNodes() ? std::optional<std::string>("was deleted")
                                                    : std::nullopt;
        if (why)
            m_runner.abort(job.id, fmt::format("{} {}.", name.substr(name.rfind('/') + 1), *why));
    }
}

} // namespace pitwall
