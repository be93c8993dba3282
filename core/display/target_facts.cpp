#include "core/display/target_facts.h"

#include "core/display/summaries.h"

namespace pitwall {

std::vector<std::pair<std::string, std::string>> targetFacts(const TargetStatus& status, TimePoint now) {
    constexpr std::size_t mostQueued = 100;
    const Target& target = status.target;
    std::vector<std::pair<std::string, std::string>> facts{{"State", summaryOf(status, now)}};
    if (status.problem)
        facts.emplace_back("Problem", *status.problem);
    const auto add = [&](const char* label, const std::optional<std::string>& value) {
        if (value && !value->empty())
            facts.emplace_back(label, *value);
    };
    add("Takes no jobs", status.noJobsReason);
    for (const std::string& problem : status.readingProblems)
        add("No readings", problem);
    add("Kind", std::string(titleOf(target.kind)));
    add("Where", target.address());
    if (!target.project.empty())
        add("API", target.apiVersion + (target.apiUrl ? " at " + *target.apiUrl : ""));
    facts.insert(facts.end(), status.facts.begin(), status.facts.end());
    add("GPU types", join(status.offers.gpuTypes, ", "));
    add("Partitions", join(status.offers.partitions, ", "));
    add("Usual partition", target.defaults.partition);
    add("Account", target.defaults.account);
    add("Cluster", target.defaults.clusters);
    add("Your QOS", join(status.offers.qos, ", "));
    add("Usual QOS", target.defaults.qos);
    add("Features", join(status.offers.features, ", "));
    add("Constraint", target.defaults.constraint);
    add("Reservation", target.defaults.reservation);
    add("GPUs asked by", target.defaults.gpuOption);
    add("Other options", join(target.defaults.sbatch, "\n"));
    add("Logs", target.defaults.logDirectory);
    add("Requeues", target.defaults.requeues == true ? "after pre-emption or a node's failure" : "");
    add("Kueue queue", target.defaults.kueueQueue);
    add("Tolerations", join(target.defaults.tolerations, ", "));
    add("Node selectors", join(target.defaults.nodeSelectors, ", "));
    add("Pull secrets", join(target.defaults.pullSecrets, ", "));
    add("Service account", target.defaults.serviceAccount);
    add("Pods", target.defaults.restricted ? "restricted" : "");
    add("Pod patch", target.defaults.podPatch);
    add("Prometheus", target.prometheus);
    add("Sampler", target.samples ? "" : "off");
    add("Token file", target.tokenFile);
    add("Namespace", target.defaults.nameSpace);
    add("Image", target.defaults.image);
    add("Mounts", join(target.defaults.mounts, "\n"));
    for (const auto& [here, there] : target.mappings)
        add("Path", here + " is " + there);
    add("Code", target.copiesDirectory ? "copied before each job" : "");
    add("Set-up", target.setup);
    facts.emplace_back("Asked every", target.rests() ? durationText(usualPollInterval(target.kind)) +
                                                           " while somebody looks, and less otherwise"
                                                     : durationText(target.pollInterval));
    for (std::size_t index = 0; index < std::min(status.queued.size(), mostQueued); ++index)
        facts.emplace_back(index == 0 ? "Queued resources" : "", status.queued[index].text());
    return facts;
}

} // namespace pitwall
