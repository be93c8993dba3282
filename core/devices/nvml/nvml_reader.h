#pragma once

#include "core/devices/host/card_users.h"
#include "core/devices/nvml/activity_meter.h"
#include "core/devices/nvml/nvml_sensors.h"
#include "core/devices/provider.h"

namespace pitwall {

/// Reads the driver in this process. Any call may hang for good, so only the helper program uses it.
class NvmlReader {
public:
    DeviceSample sample();
    void recordInto(std::vector<DriverCall>& calls);
    void close();

private:
    /// A card with what does not change about it, which is asked once.
    struct Slot {
        nvml::Handle handle = nullptr;
        SampledDevice card;
        SlowSensors slow;
        Duration slowAreDueAt{};
        ActivityMeter meter;
        std::multimap<unsigned, std::string> slicesByInstance;
    };

    bool loadLibrary();
    void open();
    DriverStatus describeFailure(nvml::Code code) const;
    void identify(Slot& slot, unsigned index);
    void readIdentity(nvml::Handle handle, Device& device) const;
    int closeness(nvml::Handle from, nvml::Handle to) const;
    std::vector<Xid> takeXids();
    SampledDevice readCard(Slot& slot);
    void readSlices(Slot& slot, std::vector<SampledDevice>& cards);
    void readLoad(nvml::Handle handle, SampledDevice& card);

    std::string errorText(nvml::Code code) const;

    nvml::Api m_api;
    bool m_loaded = false;
    nvml::EventSet m_events = nullptr;
    DriverStatus m_status;
    std::vector<Slot> m_slots;
    OwnerLookup m_owners;
};

} // namespace pitwall
