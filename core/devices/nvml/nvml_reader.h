#pragma once

#include "core/devices/gpu_sample.h"
#include "core/devices/host_sampler.h"
#include "core/devices/nvml/nvml_sensors.h"

namespace pitwall {

/// Reads the driver in this process. Any call may hang for good, so only the helper program uses it.
class NvmlReader {
public:
    GpuSample sample();

private:
    /// A card with what does not change about it, which is asked once.
    struct Slot {
        nvml::Handle handle = nullptr;
        Card card;
        SlowSensors slow;
        Duration slowAreDueAt{};
    };

    bool loadLibrary();
    void open();
    DriverStatus describeFailure(nvml::Code code) const;
    void identify(Slot& slot, unsigned index);
    void readIdentity(nvml::Handle handle, Device& device) const;
    int closeness(nvml::Handle from, nvml::Handle to) const;
    std::vector<Xid> takeXids();
    Card readCard(Slot& slot);
    void readSlices(nvml::Handle handle, const Card& parent, std::vector<Card>& cards);
    void readLoad(nvml::Handle handle, Card& card);
    std::optional<std::vector<DeviceProcess>> readProcesses(nvml::Handle handle, bool compute);

    std::string errorText(nvml::Code code) const;

    nvml::Api m_api;
    bool m_loaded = false;
    nvml::EventSet m_events = nullptr;
    DriverStatus m_status;
    std::vector<Slot> m_slots;
    OwnerLookup m_owners;
};

} // namespace pitwall
