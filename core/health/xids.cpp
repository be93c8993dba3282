#include "core/health/xids.h"

#include "core/health/device_conditions.h"

#include <algorithm>
#include <fmt/format.h>

namespace pitwall {
namespace {

struct KnownXid {
    int code = 0;
    /// A fault has the kind of the reading that shows it, where one does, so that both make one alert.
    std::string_view kind = "xid";
    Severity severity = Severity::Fault;
    const char* phrase = "reported a fault";
    /// Without one it is to be reset.
    const char* nextStep = nullptr;
};

constexpr const char* needsNothing = "The card is sound and needs nothing.";
constexpr const char* runAgain = "Run that program again.";

constexpr std::array describedXids{
    KnownXid{48, "ecc_uncorrected", Severity::Fault, "had a double-bit memory error"},
    KnownXid{54, "xid", Severity::Fault, "has no auxiliary power", "Check its power cables."},
    KnownXid{63, "xid", Severity::Warning, "set a weak memory row aside", "It takes effect at the next reset."},
    KnownXid{64, "remap_failed", Severity::Fault, "could not set a bad memory row aside", replaceAdvice},
    KnownXid{74, "xid", Severity::Fault, "had an NVLink error"},
    KnownXid{79, "gpu_lost", Severity::Fault, "fell off the bus", rebootAdvice},
    KnownXid{92, "xid", Severity::Warning, "is correcting memory errors at a high rate",
             "Watch it for uncorrected ones."},
    KnownXid{containedMemoryErrorXid, containedErrorKind, Severity::Warning,
             "had a memory error that was confined to one program", runAgain},
    KnownXid{95, "ecc_uncorrected", Severity::Fault, "had a memory error that it could not confine"},
    KnownXid{109, "xid", Severity::Fault, "timed out switching contexts"},
    KnownXid{119, "xid", Severity::Fault, "stopped getting answers from its firmware"},
    KnownXid{120, "xid", Severity::Fault, "had a firmware error"},
    KnownXid{140, "ecc_uncorrected", Severity::Fault, "had a memory error that it could not recover from"},
};

// The rest by the catalogue's immediate action. Those of Settings::applicationXids are left to that setting, and
// 162 to 165 are news of power smoothing, for which it gives none.
constexpr std::array ignoredXids{37,  38,  44,  66,  67,  93,  106, 107, 121, 137,
                                 141, 152, 153, 157, 160, 161, 162, 163, 164, 165};
constexpr std::array restartAppXids{8,   11,  25,  39,  40,  41,  60,  70,  71,  72,  75,  76,  77,  80,
                                    82,  83,  84,  85,  86,  88,  89,  96,  97,  98,  99,  100, 101, 102,
                                    103, 104, 105, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 139};
constexpr std::array resetXids{46, 62, 110, 136, 143, 151, 155, 156, 158};
constexpr int recoveryActionChangedXid = 154;

KnownXid lookUpXid(int xid, std::optional<RecoveryAction> action) {
    const auto isIn = [xid](const auto& list) { return std::ranges::count(list, xid) > 0; };
    if (const auto* described = std::ranges::find(describedXids, xid, &KnownXid::code);
        described != describedXids.end())
        return *described;
    if (isIn(restartAppXids))
        return {xid, containedErrorKind, Severity::Warning, "had an error that stopped one program", runAgain};
    // The reading raises its own alert, which unlike an Xid's ends when the card has been mended.
    if (xid == recoveryActionChangedXid && action)
        return {xid, "xid", Severity::Warning, "changed what it needs in order to recover", "Its health says what."};
    if (isIn(ignoredXids) || (action == RecoveryAction::None && !isIn(resetXids) && !isIn(Settings().applicationXids)))
        return {xid, "xid", Severity::Warning, "reported an event", needsNothing};
    return {xid};
}

} // namespace

Condition meaningOfXid(int xid, const Device& device, const std::vector<int>& applicationXids) {
    const std::string code = fmt::format(" (Xid {})", xid);
    if (std::ranges::count(applicationXids, xid) > 0) {
        return {std::string(applicationXidKind), Severity::Warning,
                "stopped a program that did something illegal" + code,
                "The card is sound. Look for a bad index or address in the program; compute-sanitizer finds them."};
    }
    const KnownXid meaning = lookUpXid(xid, device.readings.recoveryAction);
    return {.kind = std::string(meaning.kind),
            .severity = meaning.severity,
            .phrase = meaning.phrase + code,
            .nextStep = meaning.nextStep ? meaning.nextStep : resetAdvice(device),
            .variant = meaning.kind == "xid" ? std::to_string(xid) : ""};
}

} // namespace pitwall
