#pragma once

#include "core/devices/gpu_sample.h"
#include "core/system/event_loop.h"

namespace pitwall {

/// Real cards, read through a helper process so that a driver call which never returns holds up nothing else.
/// A card keeps its identity while it, or the whole driver, cannot be read.
class NvmlGpus : public GpuProvider {
public:
    NvmlGpus(EventLoop& loop, Environment helperEnvironment);
    ~NvmlGpus() override;

    void sample(const std::vector<Placement>& placements, Receiver receiver) override;

private:
    Status startHelper();
    bool reapHelper();
    void dropHelper(const std::string& problem);
    void deliver(GpuSample sample);
    void deliverProblem(const std::string& problem);

    EventLoop& m_loop;
    Environment m_helperEnvironment;
    std::optional<Channel> m_channel;
    int m_helperPid = 0;
    bool m_helperHasAnswered = false;
    Timer m_deadline;
    Receiver m_receiver;
    GpuSample m_last;
    /// Set from a failure until the helper next answers.
    std::optional<std::string> m_problem;
};

} // namespace pitwall
