#pragma once

#include "core/devices/nvml/card_roster.h"
#include "core/system/event_loop.h"

namespace pitwall {

/// Real cards, read through a helper process so that a driver call which never returns holds up nothing else.
class NvmlGpus : public DeviceProvider {
public:
    /// `rosterPath` is where the cards' identities are kept for the next engine.
    NvmlGpus(EventLoop& loop, Environment helperEnvironment, std::string rosterPath);
    ~NvmlGpus() override;

    std::optional<std::string> gpuVendor() const override { return "NVIDIA"; }
    void sample(const std::vector<Placement>& placements, SampleReceiver receiver) override;
    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override;
    void confirmHolder(int pid, Receiver<Done> done) override;

private:
    Status startHelper();
    bool reapHelper();
    void dropHelper(const std::string& problem, std::optional<DriverTrouble> trouble = {});
    void deliver(DeviceSample sample);

    EventLoop& m_loop;
    Environment m_helperEnvironment;
    std::optional<Channel> m_channel;
    int m_helperPid = 0;
    bool m_helperHasAnswered = false;
    Timer m_deadline;
    SampleReceiver m_receiver;
    CardRoster m_roster;
    /// From a sample that came when nobody was waiting for it.
    std::vector<Xid> m_undelivered;
    /// Set from a failure until the helper next answers.
    std::optional<DriverStatus> m_problem;
    WorkLane m_holderChecks;
};

} // namespace pitwall
