#include "core/health/device_conditions.h"
#include <algorithm>
#include <fmt/format.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr const char* resetAdvice =
    "Reset it with nvidia-smi -r, or reboot. If it happens again, run NVIDIA's diagnostics.";
constexpr const char* rebootAdvice = "Reboot the machine. If it happens again, check the card's seating and power.";
constexpr const char* replaceAdvice = "It has run out of spare memory rows. Ask the vendor to replace it.";

// A card reports a slowdown for an instant whenever it changes its clocks.
constexpr Duration slowdownPatience = 2s;
constexpr Duration calmTime = 1min;
constexpr Duration recoveryTime = 5s;
constexpr double celsiusMargin = 3;
constexpr double usualSlowdownCelsius = 92;
constexpr std::int64_t manyCorrectedErrors = 1000;

struct KnownXid {
    int code;
    /// A fault has the kind of the reading that shows it, where one does, so that both make one alert.
    std::string_view kind;
    Severity severity;
    const char* phrase;
    const char* nextStep;
};

constexpr std::array knownXids{
    KnownXid{48, "ecc_uncorrected", Severity::Fault, "had a double-bit memory error", resetAdvice},
    KnownXid{63, "xid", Severity::Warning, "set a weak memory row aside", "It takes effect at the next reset."},
    KnownXid{64, "remap_failed", Severity::Fault, "could not set a bad memory row aside", replaceAdvice},
    KnownXid{74, "xid", Severity::Fault, "had an NVLink error",
             "Check its links with nvidia-smi nvlink -e, then reset it."},
    KnownXid{79, "gpu_lost", Severity::Fault, "fell off the bus", rebootAdvice},
    KnownXid{92, "xid", Severity::Warning, "is correcting memory errors at a high rate",
             "Watch it for uncorrected ones."},
    KnownXid{94, containedErrorKind, Severity::Warning, "had a memory error that was confined to one program",
             "Run that program again."},
    KnownXid{95, "ecc_uncorrected", Severity::Fault, "had a memory error that it could not confine", resetAdvice},
    KnownXid{109, "xid", Severity::Fault, "timed out switching contexts", resetAdvice},
    KnownXid{119, "xid", Severity::Fault, "stopped getting answers from its firmware", resetAdvice},
    KnownXid{120, "xid", Severity::Fault, "had a firmware error", resetAdvice},
    KnownXid{140, "ecc_uncorrected", Severity::Fault, "had a memory error that it could not recover from", resetAdvice},
};

void addSlowdowns(const Readings& readings, std::vector<Condition>& conditions) {
    const auto slowedBy = [&](Slowdown reason) {
        return readings.slowdowns && std::ranges::count(*readings.slowdowns, reason) > 0;
    };
    const auto add = [&](const char* kind, std::string phrase, const char* nextStep) {
        conditions.push_back({kind, Severity::Warning, std::move(phrase), nextStep, slowdownPatience, calmTime});
    };
    const std::string degrees = readings.temperatureCelsius ? " (" + readings.temperatureText() + ')' : "";
    if (slowedBy(Slowdown::Heat))
        add("heat", "is slowed by heat" + degrees, "Check the airflow and the fans.");
    else if (readings.temperatureCelsius >= readings.slowdownCelsius.value_or(usualSlowdownCelsius) - celsiusMargin)
        add("heat", "is running hot" + degrees, "Check the airflow and the fans.");

    // The hardware's general reason is set along with either of the specific ones.
    if (slowedBy(Slowdown::PowerBrake))
        add("power_brake", "is slowed by the power brake", "Check the power supplies and their cables.");
    else if (slowedBy(Slowdown::Hardware) && !slowedBy(Slowdown::Heat))
        add("hardware_slowdown", "is slowed by its own protection", "Check its cooling and its power.");
}

void addMemoryErrors(const MemoryErrors& errors, std::vector<Condition>& conditions) {
    if (errors.uncorrected > 0) {
        conditions.push_back({.kind = "ecc_uncorrected",
                              .severity = Severity::Fault,
                              .phrase = "had " + counted(*errors.uncorrected, "uncorrected memory error"),
                              .nextStep = resetAdvice,
                              .clearAfter = recoveryTime,
                              .extent = *errors.uncorrected});
    }
    if (errors.remapFailed == true)
        conditions.push_back(
            {"remap_failed", Severity::Fault, "could not set a bad memory row aside", replaceAdvice, {}, recoveryTime});
    if (errors.remapPending == true) {
        conditions.push_back({"remap_pending",
                              Severity::Warning,
                              "has a bad memory row that is still in use",
                              "Reset it or reboot when it is free, so that a spare row takes over.",
                              {},
                              recoveryTime});
    }
    if (errors.corrected >= manyCorrectedErrors) {
        conditions.push_back({"ecc_corrected",
                              Severity::Warning,
                              "has corrected " + counted(*errors.corrected, "memory error"),
                              "Results are sound, but watch it for uncorrected ones.",
                              {},
                              recoveryTime});
    }
}

} // namespace

std::vector<Condition> conditionsOf(const Readings& readings) {
    std::vector<Condition> conditions;
    addMemoryErrors(readings.errors, conditions);
    addSlowdowns(readings, conditions);
    return conditions;
}

std::vector<Condition> slowdownsOf(Readings readings) {
    // A card that is hot has not been slowed until its driver says so.
    if (!readings.slowdowns || std::ranges::count(*readings.slowdowns, Slowdown::Heat) == 0)
        readings.temperatureCelsius.reset();
    std::vector<Condition> conditions;
    addSlowdowns(readings, conditions);
    return conditions;
}

bool isUnread(std::string_view kind, const Readings& readings) {
    if (kind.starts_with("ecc_"))
        return !(kind == "ecc_corrected" ? readings.errors.corrected : readings.errors.uncorrected);
    if (kind.starts_with("remap_"))
        return !readings.errors.remapFailed;
    if (kind == "heat")
        return !readings.slowdowns && !readings.temperatureCelsius;
    if (kind == "power_brake" || kind == "hardware_slowdown")
        return !readings.slowdowns;
    return !readings.memoryTotalBytes && !readings.utilizationPercent;
}

Condition conditionOf(CardFault fault, const std::string& detail) {
    if (fault == CardFault::Lost)
        return {"gpu_lost", Severity::Fault, "fell off the bus", rebootAdvice, {}, recoveryTime};
    if (fault == CardFault::NeedsReset)
        return {"reset_required", Severity::Fault, "needs a reset", resetAdvice, {}, recoveryTime};
    return {"gpu_unreadable",
            Severity::Fault,
            "cannot be opened: " + detail,
            "See what nvidia-smi and dmesg say of it, and check the rights on /dev/nvidia*.",
            {},
            recoveryTime};
}

Condition driverCondition(const DriverStatus& driver) {
    const std::string kind = driver.trouble == DriverTrouble::Mismatch ? "driver_mismatch"
                             : driver.trouble == DriverTrouble::Hung   ? "driver_hung"
                                                                       : "driver_unreadable";
    const char* phrase = driver.trouble == DriverTrouble::Mismatch ? "does not match its library"
                         : driver.trouble == DriverTrouble::Hung   ? "is not responding"
                                                                   : "cannot be read";
    return {kind, Severity::Fault, phrase, driver.problem.value_or("") + " Running jobs carry on; new GPU jobs wait.",
            {},   recoveryTime};
}

Condition meaningOfXid(int xid, const std::vector<int>& applicationXids) {
    const std::string code = fmt::format(" (Xid {})", xid);
    if (std::ranges::count(applicationXids, xid) > 0) {
        return {std::string(applicationXidKind), Severity::Warning,
                "stopped a program that did something illegal" + code,
                "The card is sound. Look for a bad index or address in the program; compute-sanitizer finds them."};
    }
    const auto* known = std::ranges::find(knownXids, xid, &KnownXid::code);
    const KnownXid meaning =
        known != knownXids.end() ? *known : KnownXid{xid, "xid", Severity::Fault, "reported a fault", resetAdvice};
    return {.kind = std::string(meaning.kind),
            .severity = meaning.severity,
            .phrase = meaning.phrase + code,
            .nextStep = meaning.nextStep,
            .variant = meaning.kind == "xid" ? std::to_string(xid) : ""};
}

} // namespace pitwall
