#pragma once

// What a card's readings and Xids say about it.

#include "core/health/alert_book.h"
#include "core/model/machine.h"

namespace pitwall {

/// The kinds of event that bear on why a job failed.
inline constexpr std::string_view applicationXidKind = "xid_application";
inline constexpr std::string_view containedErrorKind = "xid_contained";

std::vector<Condition> conditionsOf(const Readings& readings);
/// Those of them that hold its clock down now.
std::vector<Condition> slowdownsOf(Readings readings);
/// Whether the readings that would show a kind of condition are missing, so that its absence means nothing.
bool isUnread(std::string_view kind, const Readings& readings);
/// `detail` is the driver's own word on it.
Condition conditionOf(CardFault fault, const std::string& detail);
Condition driverCondition(const DriverStatus& driver);

/// A fault if the card cannot be trusted afterwards, and otherwise a warning.
Condition meaningOfXid(int xid, const std::vector<int>& applicationXids);

} // namespace pitwall
