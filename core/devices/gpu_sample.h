#pragma once

#include "core/model/machine.h"

#include <functional>

namespace pitwall {

enum class ComputeMode { Shared, OneProcess, Prohibited };

constexpr auto enumNames(ComputeMode) {
    return std::to_array<std::string_view>({"shared", "one_process", "prohibited"});
}

/// A card or MIG slice as its driver describes it.
struct Card {
    /// Identity and readings. What depends on jobs and settings is filled in higher up.
    Device device;
    /// Why it cannot be used, as a phrase that follows its label.
    std::optional<std::string> fault;
    /// It is split into MIG slices, which follow it in the list.
    bool partitioned = false;
    ComputeMode computeMode = ComputeMode::Shared;
    /// How well it is connected to each card, by index. Higher is better; empty is unknown.
    std::vector<int> closeness;

    static void describe(auto& self, auto&& key) {
        key("device", self.device);
        key("fault", self.fault);
        key("partitioned", self.partitioned);
        key("compute_mode", self.computeMode);
        key("closeness", self.closeness);
    }
};

struct GpuSample {
    static constexpr std::string_view kind = "sample";
    DriverStatus driver;
    std::vector<Card> cards;

    static void describe(auto& self, auto&& key) {
        key("driver", self.driver);
        key("cards", self.cards);
    }
};

/// A job on a device.
struct Placement {
    JobId job{};
    std::string device;
    std::optional<int> pid;
    std::optional<Bytes> declaredMemory;
};

class GpuProvider {
public:
    using Receiver = std::function<void(GpuSample)>;

    virtual ~GpuProvider() = default;
    /// Calls `receiver` once, later and within a deadline, with a sample begun after this call. One at a time.
    virtual void sample(const std::vector<Placement>& placements, Receiver receiver) = 0;
};

} // namespace pitwall
