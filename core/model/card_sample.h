#pragma once

#include "core/model/machine.h"

namespace pitwall {

/// One look at a GPU of a cluster.
struct CardSample {
    std::string device;
    TimePoint time;
    /// How much of the time before it it stands for. That is none for the first of a run of them.
    Duration covers{};
    std::optional<double> utilizationPercent;
    std::optional<double> memoryUsedBytes;
    std::optional<double> memoryTotalBytes;
    std::optional<double> temperatureCelsius;
    std::optional<double> powerWatts;
    std::optional<double> powerLimitWatts;
    std::optional<CardFault> fault;
    /// The last that the card has had, however long ago.
    std::optional<int> xid;

    static CardSample of(const Device& device, TimePoint time, Duration covers);
    /// Sets the readings that a sample has, and leaves the rest.
    void copyTo(Readings& readings) const;
};

/// A sample's figures, in the order of nvidia-smi's columns and of a change on the socket.
inline constexpr std::array sampleFigures{&CardSample::utilizationPercent, &CardSample::memoryUsedBytes,
                                          &CardSample::memoryTotalBytes,   &CardSample::temperatureCelsius,
                                          &CardSample::powerWatts,         &CardSample::powerLimitWatts};

/// Nothing for what no card could read, such as an exporter's stand-in for a missing value.
std::optional<double> plausible(std::optional<double> CardSample::*figure, std::optional<double> value);

} // namespace pitwall
