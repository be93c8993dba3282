#pragma once

#include "core/devices/amd/amd_sensors.h"
#include "core/devices/amd/kfd.h"
#include "core/devices/host/card_users.h"
#include "core/devices/sysfs/drm_clients.h"

namespace pitwall {

/// Finds and reads AMD's cards. It opens no device file, and so is never listed as their user.
class AmdReader {
public:
    /// Processes come as KFD lists them, with no names.
    DeviceSample sample(SystemFiles& files, Duration now);
    /// For a sample of this machine: names them, and adds those that only draw.
    void completeProcesses(DeviceSample& sample, SystemFiles& files, Duration now);

private:
    /// A device with what does not change about it.
    struct Slot {
        SampledDevice card;
        /// Without one ROCm cannot use it.
        std::optional<KfdNode> node;
    };

    bool discover(SystemFiles& files);
    std::vector<Slot> reachableSlots(SystemFiles& files) const;

    std::optional<std::string> m_generation;
    /// What the slots were made without.
    std::vector<std::string> m_unread;
    std::vector<Slot> m_slots;
    bool m_seesNvidia = false;
    /// By PCI address.
    std::map<std::string, AmdSensors> m_sensors;
    DrmClients m_clients;
    OwnerLookup m_owners;
};

} // namespace pitwall
