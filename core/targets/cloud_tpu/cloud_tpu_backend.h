#pragma once

#include "core/targets/cloud_tpu/node_hooks.h"
#include "core/targets/first_answer.h"
#include "core/targets/local/supervised_backend.h"

namespace pitwall {

/// A Cloud TPU project. Its nodes are devices of our own scheduler, and a job's command, or the gcloud that takes it to
/// the workers, runs on this machine.
class CloudTpuBackend : public SupervisedBackend {
public:
    CloudTpuBackend(const BackendContext& context, const Target& target, Capabilities capabilities,
                    DeviceMonitor& monitor, JobRunner& runner);
    ~CloudTpuBackend() override;

    void check(Candidate candidate, Receiver<Checked> done) override;
    void afterFirstAnswer(Task task) override { m_firstListing.then(std::move(task)); }
    void refresh(const NodeChangeRequest& change) override;
    void openTerminal(const TerminalRequest& request, Receiver<TerminalAccess> done) override;
    void route(JobId job, int port, int portHere, Receiver<Route> done) override;

private:
    bool isOnWorkers(JobId job) const;
    RunHooks& hooks() override { return m_hooks; }
    void refuseUnfit(const JobSpec& spec) const;
    void takeListing(const std::vector<Event>& surprises);
    void abortJobsOnDeadNodes();

    BackendContext m_context;
    DeviceMonitor& m_monitor;
    std::shared_ptr<NodeProvider> m_nodes;
    NodeHooks m_hooks;
    FirstAnswer m_firstListing;
};

} // namespace pitwall
