#pragma once

#include "core/devices/provider.h"

namespace pitwall {

/// The cards seen since the machine started, so that one keeps its identity while it, or the whole driver, cannot
/// be read. It is kept in a file, since the engine that finds a card lost may not be the one that knew it.
class CardRoster {
public:
    explicit CardRoster(std::string path);

    /// Fills in what the sample lacks, and remembers the rest.
    void complete(DeviceSample& sample);

    struct Saved {
        std::string bootId;
        std::vector<SampledDevice> cards;

        static void describe(auto& self, auto&& key) {
            key("boot_id", self.bootId);
            key("cards", self.cards);
        }
    };

private:
    void addMissing(std::vector<SampledDevice>& cards) const;
    void remember(const std::vector<SampledDevice>& cards);

    std::string m_path;
    std::vector<SampledDevice> m_cards;
    bool m_driverWasReady = false;
};

} // namespace pitwall
