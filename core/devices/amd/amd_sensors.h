#pragma once

#include "core/devices/sysfs/system_files.h"

namespace pitwall {

/// The readings of one whole card, from its PCI folder.
class AmdSensors {
public:
    struct Result {
        Readings readings;
        /// What it has of the host's memory.
        std::optional<Bytes> gttUsedBytes;
        bool asleep = false;
        /// Its sensors have failed for longer than a reset takes.
        bool silent = false;
    };

    Result read(SystemFiles& files, const std::string& device, Duration now);

private:
    /// Where the sensors are, and the readings that seldom change.
    struct Slow {
        Readings readings;
        std::optional<std::string> hwmon;
        std::optional<std::string> temperature;
        std::optional<std::string> junction;
        Duration dueAt{};
    };
    static Slow readSlow(SystemFiles& files, const std::string& device);

    Slow m_slow;
    std::optional<Duration> m_failingSince;
};

} // namespace pitwall
