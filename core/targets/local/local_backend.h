#pragma once

#include "core/targets/local/device_release.h"
#include "core/targets/local/supervised_backend.h"

namespace pitwall {

/// This machine, with its own GPUs and TPU chips.
class LocalBackend : public SupervisedBackend {
public:
    LocalBackend(const BackendContext& context, Capabilities capabilities, DeviceMonitor& monitor, JobRunner& runner)
        : SupervisedBackend(context.loop, {.name = std::string(localTarget)}, std::move(capabilities), runner),
          m_hooks(context.loop, monitor, context.sink) {}

    void check(Candidate candidate, Receiver<Checked> done) override {
        checkFiles(std::move(candidate), std::nullopt, std::move(done));
    }
    void presync(JobRecord& job) const override { Presync::markNew(job); }
    void signal(JobId job, int number, Receiver<Done> done) override { done(m_runner.signal(job, number)); }

private:
    RunHooks& hooks() override { return m_hooks; }

    DeviceRelease m_hooks;
};

} // namespace pitwall
