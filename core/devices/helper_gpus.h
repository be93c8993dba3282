#pragma once

#include "core/devices/card_roster.h"
#include "core/system/state_paths.h"

namespace pitwall {

/// A vendor's cards, read through a helper process so that a driver which never answers holds up nothing else.
class HelperGpus : public DeviceProvider {
public:
    HelperGpus(EventLoop& loop, const StatePaths& paths, Vendor vendor);
    ~HelperGpus() override;

    std::optional<std::string> gpuVendor() const override { return std::string(titleOf(m_vendor)); }
    void sample(const std::vector<Placement>& placements, SampleReceiver receiver) override;

protected:
    /// While this gives a status no helper runs, and samples have that status.
    virtual std::optional<DriverStatus> whyNotRead() = 0;
    virtual void noteSample(const DeviceSample&) {}

private:
    Status startHelper();
    bool reapHelper();
    void closeHelper(const DriverStatus& status, Duration killAt);
    void dropHelper(const std::string& problem, std::optional<DriverTrouble> trouble = {});
    void deliver(DeviceSample sample);

    EventLoop& m_loop;
    Vendor m_vendor;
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
};

/// The program that reads a vendor's devices, and its arguments.
std::vector<std::string> helperCommand(Vendor vendor);
/// For that program: answers each line from the engine with a sample, until the engine hangs up.
void serveSamples(const std::function<DeviceSample()>& takeSample);

} // namespace pitwall
