#pragma once

#include "core/base/environment.h"
#include "core/model/machine.h"
#include "core/system/event_loop.h"

#include <functional>

namespace pitwall {

enum class ComputeMode { Shared, OneProcess, Prohibited };

constexpr auto enumNames(ComputeMode) {
    return std::to_array<std::string_view>({"shared", "one_process", "prohibited"});
}
/// The card is then used, but not shared.
constexpr auto enumFallback(ComputeMode) {
    return ComputeMode::OneProcess;
}

/// A device as its driver or its API describes it.
struct SampledDevice {
    /// Identity and readings. What depends on jobs and settings is filled in higher up.
    Device device;
    std::optional<CardFault> fault;
    /// The driver's own word on the fault.
    std::string faultDetail;
    /// It is split into MIG slices, which follow it in the list.
    bool partitioned = false;
    ComputeMode computeMode = ComputeMode::Shared;
    /// How well it is connected to each card, by index. Higher is better; empty is unknown.
    std::vector<int> closeness;
    /// As phrases that follow its label: why its health is not known, and why it cannot take a job.
    std::optional<std::string> unknownBecause;
    std::optional<std::string> unavailable;
    /// No waiting will make it available, so it is not counted in the pool.
    bool outOfReach = false;
    /// The index that its provider gave it. The monitor fills it in, as it numbers all vendors' cards in one row.
    int ordinal = 0;
    /// A node that its target's last answer left out, so that what is held of it is old.
    bool stale = false;

    static void describe(auto& self, auto&& key) {
        key("device", self.device);
        key("fault", self.fault);
        key("fault_detail", self.faultDetail);
        key("partitioned", self.partitioned);
        key("compute_mode", self.computeMode);
        key("closeness", self.closeness);
        key("unknown_because", self.unknownBecause);
        key("unavailable", self.unavailable);
        key("out_of_reach", self.outOfReach);
    }
};

/// An error that the driver announced, and how often.
struct Xid {
    std::string device;
    int code = 0;
    std::int64_t count = 0;
    /// The MIG slice on which it arose.
    std::optional<std::string> slice;

    static void describe(auto& self, auto&& key) {
        key("device", self.device);
        key("code", self.code);
        key("count", self.count);
        key("slice", self.slice);
    }
};

struct DeviceSample {
    static constexpr std::string_view kind = "sample";
    DriverStatus driver;
    std::vector<SampledDevice> cards;
    /// Those since the previous sample.
    std::vector<Xid> xids;
    /// The bus has a discrete GPU, perhaps one whose driver is missing.
    bool seesDiscreteGpu = false;
    /// Its processes have the host's ids, and this is a container.
    bool foreignPids = false;
    /// The monitor fills it in. Without it the devices are no GPUs, and `driver` means nothing.
    std::optional<std::string> gpuVendor;
    /// Set when the devices are the nodes of that target.
    std::optional<TargetStatus> target;

    static void describe(auto& self, auto&& key) {
        key("driver", self.driver);
        key("cards", self.cards);
        key("xids", self.xids);
        key("sees_discrete_gpu", self.seesDiscreteGpu);
        key("foreign_pids", self.foreignPids);
    }
};

using DeviceSamples = std::vector<DeviceSample>;

/// A job on a device.
struct Placement {
    JobId job{};
    std::string device;
    std::optional<int> pid;
    std::optional<Bytes> declaredMemory;
};

struct GrantRequest {
    /// All of the job's devices, whichever provider has them.
    std::vector<std::string> devices;
    bool byUuid = false;
    bool onWorkers = false;
    /// What the job itself sets, as with --env.
    Environment ownVariables;

    bool includes(const Device& device) const { return std::ranges::count(devices, device.id) > 0; }
};

/// What a job is told of its devices.
struct Grant {
    Environment variables;
    /// Names of inherited variables that would contradict it.
    std::vector<std::string> removed;

    void add(const Grant& other) {
        variables = overlaid(std::move(variables), other.variables);
        removed.insert(removed.end(), other.removed.begin(), other.removed.end());
    }
};

/// One source of devices: a vendor's driver, this host's TPU chips, a Cloud TPU target or a simulation. It lives on the
/// engine's thread and never blocks it.
class DeviceProvider {
public:
    using SampleReceiver = std::function<void(DeviceSample)>;

    virtual ~DeviceProvider() = default;

    /// Who makes its GPUs, if it has any.
    virtual std::optional<std::string> gpuVendor() const { return std::nullopt; }
    /// Calls `receiver` once and within a deadline, with a sample begun after this call. One at a time.
    virtual void sample(const std::vector<Placement>& placements, SampleReceiver receiver) = 0;
    /// Asked for every job, since one that has none of these devices must be kept off them. `sample` is its own last.
    virtual Grant grant(const DeviceSample& sample, const GrantRequest& request) const = 0;
    /// Has it close the driver from the next sample on, and keep away from it until the time given.
    virtual void releaseDriver(std::optional<TimePoint>) {}
    /// Before a process that it lists is ended, whether that is the one which uses the device.
    virtual void confirmHolder(int pid, Receiver<Done> done) {
        done(failure(fmt::format("Process {} may not be the one that uses the device, so it was left alone.", pid)));
    }
};

} // namespace pitwall
