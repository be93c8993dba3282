#include "core/health/device_conditions.h"
#include <algorithm>
#include <fmt/format.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

// A card reports a slowdown for an instant whenever it changes its clocks.
constexpr Duration slowdownPatience = 2s;
constexpr Duration calmTime = 1min;
constexpr Duration recoveryTime = 5s;
constexpr double celsiusMargin = 3;
constexpr double usualSlowdownCelsius = 92;
constexpr std::int64_t manyCorrectedErrors = 1000;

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
    else if (readings.junctionLimitCelsius &&
             readings.junctionCelsius >= *readings.junctionLimitCelsius - celsiusMargin)
        add("heat", fmt::format("is running hot ({:.0f} °C at the junction)", *readings.junctionCelsius),
            "Check the airflow and the fans.");

    // The hardware's general reason is set along with either of the specific ones.
    if (slowedBy(Slowdown::PowerBrake))
        add("power_brake", "is slowed by the power brake", "Check the power supplies and their cables.");
    else if (slowedBy(Slowdown::Hardware) && !slowedBy(Slowdown::Heat))
        add("hardware_slowdown", "is slowed by its own protection", "Check its cooling and its power.");
}

void addFault(std::vector<Condition>& conditions, const char* kind, std::string phrase, std::string nextStep) {
    conditions.push_back({kind, Severity::Fault, std::move(phrase), std::move(nextStep), {}, recoveryTime});
}

void addRecoveryAction(const Device& device, std::vector<Condition>& conditions) {
    switch (device.readings.recoveryAction.value_or(RecoveryAction::None)) {
    case RecoveryAction::None:
        break;
    case RecoveryAction::Reset:
    case RecoveryAction::DrainAndReset:
        addFault(conditions, "reset_required", "needs a reset, as its driver says", resetAdvice(device));
        break;
    case RecoveryAction::Reboot:
        addFault(conditions, "reboot_required", "needs a reboot, as its driver says",
                 "Reboot the machine when its jobs are done.");
        break;
    case RecoveryAction::DrainPeers:
        addFault(conditions, "drain_required", "must stop all traffic with its peers, as its driver says",
                 "End the programs that use it with other cards. The driver then says whether it needs a reset.");
        break;
    }
}

void addFabric(std::optional<FabricState> fabric, std::vector<Condition>& conditions) {
    if (fabric && fabric != FabricState::Ready)
        addFault(conditions, "fabric_not_ready",
                 fabric == FabricState::Failed ? "could not join the NVLink fabric"
                                               : "waits for the NVLink fabric to start",
                 "CUDA cannot start until it has. See 'systemctl status nvidia-fabricmanager', whose version must be "
                 "the driver's.");
}

void addMemoryErrors(const Device& device, std::int64_t contained, std::vector<Condition>& conditions) {
    const MemoryErrors& errors = device.readings.errors;
    if (errors.uncorrected > contained) {
        addFault(conditions, "ecc_uncorrected", "had " + counted(*errors.uncorrected, "uncorrected memory error"),
                 resetAdvice(device));
        conditions.back().extent = *errors.uncorrected;
    } else if (errors.uncorrected > 0) {
        conditions.push_back({.kind = std::string(containedCountKind),
                              .phrase = "has had memory errors that were each confined to one program",
                              .nextStep = "It still takes jobs. When it is free: " + resetAdvice(device),
                              .clearAfter = recoveryTime,
                              .extent = *errors.uncorrected});
    }
    if (errors.remapFailed == true)
        addFault(conditions, "remap_failed", "could not set a bad memory row aside", replaceAdvice);
    if (errors.remapPending == true) {
        conditions.push_back({"remap_pending",
                              Severity::Warning,
                              "has bad memory that a spare replaces at its next reset",
                              "It still takes jobs. When it is free: " + resetAdvice(device),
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

std::string resetAdvice(const Device& device) {
    if (device.vendor == Vendor::Amd)
        return fmt::format("Reset it with 'amd-smi reset --gpureset --gpu {}', or reboot. If it happens again, run "
                           "AMD's diagnostics.",
                           device.pciBusId.value_or("ADDRESS"));
    return fmt::format("Run 'pitwall driver release', reset it with 'nvidia-smi -r -i {0}', then run 'pitwall return "
                       "{0}'; or reboot. If it happens again, run NVIDIA's diagnostics.",
                       device.index);
}

std::vector<Condition> conditionsOf(const Device& device, std::int64_t containedErrors) {
    std::vector<Condition> conditions;
    addMemoryErrors(device, containedErrors, conditions);
    addRecoveryAction(device, conditions);
    addFabric(device.readings.fabric, conditions);
    addSlowdowns(device.readings, conditions);
    return conditions;
}

std::vector<Condition> slowdownsOf(Readings readings) {
    // A card that is hot has not been slowed until its driver says so.
    if (!readings.slowdowns || std::ranges::count(*readings.slowdowns, Slowdown::Heat) == 0)
        readings.temperatureCelsius = readings.junctionCelsius = std::nullopt;
    std::vector<Condition> conditions;
    addSlowdowns(readings, conditions);
    return conditions;
}

bool isUnread(std::string_view kind, const Readings& readings) {
    if (kind.starts_with("ecc_"))
        return !(kind == "ecc_corrected" ? readings.errors.corrected : readings.errors.uncorrected);
    if (kind.starts_with("remap_"))
        return !(kind == "remap_failed" ? readings.errors.remapFailed : readings.errors.remapPending);
    if (kind == "fabric_not_ready")
        return !readings.fabric;
    if (kind == "heat")
        return !readings.slowdowns && !readings.temperatureCelsius;
    if (kind == "power_brake" || kind == "hardware_slowdown")
        return !readings.slowdowns;
    return !readings.memoryTotalBytes && !readings.utilizationPercent;
}

Condition conditionOf(const Device& device, CardFault fault, const std::string& detail) {
    if (fault == CardFault::Lost)
        return {"gpu_lost", Severity::Fault, "fell off the bus", rebootAdvice, {}, recoveryTime};
    if (fault == CardFault::NeedsReset)
        return {"reset_required", Severity::Fault, "needs a reset", resetAdvice(device), {}, recoveryTime};
    return {"gpu_unreadable",
            Severity::Fault,
            "cannot be opened: " + detail,
            device.vendor.value_or(Vendor::Nvidia) == Vendor::Nvidia
                ? "See what nvidia-smi and dmesg say of it, and check the rights on /dev/nvidia*."
                : "See what dmesg says of it.",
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

} // namespace pitwall
