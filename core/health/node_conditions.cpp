#include "core/health/node_conditions.h"
#include <algorithm>
#include <fmt/format.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

// Long enough for a script that deletes and recreates the node to do so.
constexpr Duration quotaPatience = 5min;

void addSymptoms(const TpuNode& node, TimePoint now, std::vector<Condition>& conditions) {
    // The node was judged when it was listed, and that stands until the next listing.
    if (const auto why = whyUnrecoverable(node))
        conditions.push_back({"tpu_out_of_memory", Severity::Fault, *why,
                              "Use a smaller batch or model. It takes jobs again after 90 seconds."});
    for (const TpuSymptom& symptom : node.symptoms.value_or(std::vector<TpuSymptom>())) {
        if (symptom.isRecent(now) && (node.recoverable || !symptom.isOutOfMemory())) {
            conditions.push_back(
                {.kind = symptom.isOutOfMemory() ? "tpu_out_of_memory" : "tpu_symptom",
                 .phrase = "reports " + inWords(symptom.type),
                 .nextStep = abbreviated(symptom.details.value_or("Its details list the symptoms."), 200),
                 .variant = symptom.type});
        }
    }
}

/// A queued resource holds quota even when its node has gone, so it is the one to delete.
std::string deletionAdvice(const TpuNode& node) {
    const TpuName name = TpuName::parse(node.name).value_or(TpuName());
    const std::string place = fmt::format("--project {} --zone {}", name.project, name.zone);
    const std::string queued = split(node.queuedResource.value_or(""), '/').back();
    if (!isCloudName(queued))
        return fmt::format("Delete it: gcloud compute tpus tpu-vm delete {} {}", name.node, place);
    return fmt::format("Delete its queued resource{}: gcloud compute tpus queued-resources delete {} --force {}",
                       node.multislice ? ", which ends the other slices too" : "", queued, place);
}

} // namespace

std::optional<std::string> whyUnrecoverable(const TpuNode& node) {
    if (node.recoverable)
        return std::nullopt;
    if (node.isDead())
        return "was " + inWords(node.state.value());
    const auto newest = std::ranges::find_if(node.symptoms.value(), &TpuSymptom::isOutOfMemory);
    return newest->type == "HBM_OUT_OF_MEMORY" ? "ran out of HBM" : "ran out of host memory";
}

std::vector<Condition> conditionsOf(const TpuNode& node, TimePoint now) {
    std::vector<Condition> conditions;
    if (node.isDead() || node.state == "UNKNOWN") {
        conditions.push_back(
            {node.state == "PREEMPTED" ? "tpu_preempted" : "tpu_terminated", Severity::Fault,
             node.isDead() ? "was " + inWords(*node.state) : "could not be repaired",
             node.canBeStopped() ? "It does not come back by itself. Start it if Google allows that, or create it anew."
                                 : "It does not come back by itself. Delete it and create it anew."});
        conditions.push_back({"tpu_holds_quota", Severity::Warning, "is dead but still holds quota",
                              deletionAdvice(node), quotaPatience});
        return conditions;
    }

    const std::string said = node.healthDescription ? abbreviated(*node.healthDescription, 200) + ' ' : "";
    if (node.isInMaintenance() || node.state == "REPAIRING")
        conditions.push_back({"tpu_maintenance", Severity::Warning,
                              node.state == "REPAIRING" ? "is being repaired" : "is in maintenance",
                              said + "Jobs wait until it is healthy."});
    else if (node.isReady() && node.health && node.health != "HEALTHY")
        conditions.push_back({"tpu_unhealthy", Severity::Warning, "is unhealthy (" + inWords(*node.health) + ')',
                              said + (node.canBeStopped() ? "If it lasts, stop it and start it again."
                                                          : "If it lasts, delete it and create it anew.")});
    else if (node.maintenanceAt > now)
        conditions.push_back({"tpu_maintenance_due", Severity::Warning,
                              "is due for maintenance at " + formatLocalTime(*node.maintenanceAt),
                              "Have its job save a checkpoint before then."});
    addSymptoms(node, now, conditions);
    return conditions;
}

} // namespace pitwall
