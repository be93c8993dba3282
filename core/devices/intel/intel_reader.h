#pragma once

#include "core/devices/host/card_users.h"
#include "core/devices/sysfs/drm_cards.h"
#include "core/devices/sysfs/drm_clients.h"

namespace pitwall {

/// Finds and reads Intel's cards, under i915 or xe. Their memory takes an ioctl and a capability, and stays unknown.
class IntelReader {
public:
    DeviceSample sample(SystemFiles& files, Duration now);

private:
    struct Slot {
        DrmCard card;
        Device device;
    };
    /// A card's energy counter as it last stood, and the power that it then showed.
    struct Meter {
        std::optional<double> joules;
        Duration readAt{};
        std::optional<double> watts;
    };

    void discover(SystemFiles& files);
    void readSensors(SystemFiles& files, const DrmCard& card, Duration now, Readings& readings);
    void takeClients(const std::vector<DrmClient>& clients, Device& device);

    std::optional<std::vector<std::string>> m_listing;
    std::vector<Slot> m_slots;
    bool m_seesNvidia = false;
    std::map<std::string, Meter> m_meters;
    DrmClients m_clients;
    OwnerLookup m_owners;
};

} // namespace pitwall
