#pragma once

// What a card's readings say about it.

#include "core/health/alert_book.h"
#include "core/model/machine.h"

namespace pitwall {

/// The alert whose extent is how many of a card's uncorrected errors are known to have been contained.
inline constexpr std::string_view containedCountKind = "ecc_contained";

inline constexpr const char* rebootAdvice =
    "Reboot the machine. If it happens again, check the card's seating and power.";
inline constexpr const char* replaceAdvice = "It has run out of spare memory rows. Ask the vendor to replace it.";
std::string resetAdvice(const Device& device);

std::vector<Condition> conditionsOf(const Device& device, std::int64_t containedErrors = 0);
/// Those of them that hold its clock down now.
std::vector<Condition> slowdownsOf(Readings readings);
/// Whether the readings that would show a kind of condition are missing, so that its absence means nothing.
bool isUnread(std::string_view kind, const Readings& readings);
/// `detail` is the driver's own word on it.
Condition conditionOf(const Device& device, CardFault fault, const std::string& detail);
Condition driverCondition(const DriverStatus& driver);

} // namespace pitwall
