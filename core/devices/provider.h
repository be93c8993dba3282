#pragma once

#include "core/model/machine.h"

#include <functional>

namespace pitwall {

enum class ComputeMode { Shared, OneProcess, Prohibited };

constexpr auto enumNames(ComputeMode) {
    return std::to_array<std::string_view>({"shared", "one_process", "prohibited"});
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
    /// For a TPU, as phrases that follow its label: why its health is not known, and why it cannot take a job.
    std::optional<std::string> unknownBecause;
    std::optional<std::string> unavailable;
    /// A node that its target's last answer left out, so that what is held of it is old.
    bool stale = false;

    static void describe(auto& self, auto&& key) {
        key("device", self.device);
        key("fault", self.fault);
        key("fault_detail", self.faultDetail);
        key("partitioned", self.partitioned);
        key("compute_mode", self.computeMode);
        key("closeness", self.closeness);
    }
};

/// An error that the driver announced, and how often.
struct Xid {
    std::string device;
    int code = 0;
    std::int64_t count = 0;

    static void describe(auto& self, auto&& key) {
        key("device", self.device);
        key("code", self.code);
        key("count", self.count);
    }
};

struct DeviceSample {
    static constexpr std::string_view kind = "sample";
    DriverStatus driver;
    std::vector<SampledDevice> cards;
    /// Those since the previous sample.
    std::vector<Xid> xids;

    static void describe(auto& self, auto&& key) {
        key("driver", self.driver);
        key("cards", self.cards);
        key("xids", self.xids);
    }
};

/// A job on a device.
struct Placement {
    JobId job{};
    std::string device;
    std::optional<int> pid;
    std::optional<Bytes> declaredMemory;
};

class DeviceProvider {
public:
    using Receiver = std::function<void(DeviceSample)>;

    virtual ~DeviceProvider() = default;
    /// Calls `receiver` once, later and within a deadline, with a sample begun after this call. One at a time.
    virtual void sample(const std::vector<Placement>& placements, Receiver receiver) = 0;
};

} // namespace pitwall
