#pragma once

#include "core/health/alert_book.h"

namespace pitwall {

/// The kinds of event that bear on why a job failed.
inline constexpr std::string_view applicationXidKind = "xid_application";
inline constexpr std::string_view containedErrorKind = "xid_contained";
inline constexpr int containedMemoryErrorXid = 94;

/// A fault if the card cannot be trusted afterwards, and otherwise a warning. The user's list decides first, then
/// NVIDIA's catalogue, and for the rest the recovery action among the card's readings.
Condition meaningOfXid(int xid, const Device& device, const std::vector<int>& applicationXids);

} // namespace pitwall
