#pragma once

#include "core/targets/backend.h"
#include "core/targets/cloud_tpu/node_provider.h"
#include "core/targets/local/run_hooks.h"

namespace pitwall {

class DeviceMonitor;

/// The hooks of a job on a Cloud TPU node: its command may go to the workers, where its processes outlive ours.
class NodeHooks : public RunHooks {
public:
    NodeHooks(const BackendContext& context, DeviceMonitor& monitor, NodeProvider& nodes);

    std::vector<std::string> wrapCommand(const JobRecord& job, std::vector<std::string> command) const override;
    void afterExit(const JobRecord& job, const AttemptRecord& record, Released done) override;

private:
    void clearWorkers(const JobRecord& job, int triesLeft, const Released& done);

    BackendContext m_context;
    DeviceMonitor& m_monitor;
    NodeProvider& m_nodes;
    WorkLane m_kills;
};

} // namespace pitwall
