#include "core/model/target.h"

#include "core/model/field_reader.h"
#include "core/model/job.h"
#include <algorithm>

namespace pitwall {

Status validate(const Target& target) {
    constexpr std::size_t mostZones = 64;
    return attempt([&] {
        const auto requireName = [](const std::string& text, const char* field, const char* example) {
            if (!isCloudName(text))
                refuseField(field, text.empty()
                                       ? fmt::format("it is needed; write something like {}", example)
                                       : fmt::format("'{}' has other characters than letters, digits and dashes",
                                                     abbreviated(text, 40)));
        };
        requireName(target.name, "name", "research");
        if (target.name == localTarget)
            refuseField("name", "'local' stands for this machine");
        requireName(target.project, "project", "my-project");
        if (target.zones.empty() || target.zones.size() > mostZones)
            refuseField("zone", fmt::format("give from 1 to {} zones, like us-central2-b, or - for all", mostZones));
        for (const std::string& zone : target.zones) {
            if (zone != "-")
                requireName(zone, "zone", "us-central2-b");
        }
        if (target.apiVersion != "v1" && target.apiVersion != "v2")
            refuseField("api", fmt::format("'{}' is not v1 or v2", abbreviated(target.apiVersion, 40)));
        if (target.pollInterval < std::chrono::seconds(1) || target.pollInterval > std::chrono::hours(1))
            refuseField("poll", "it must be from 1s to 1h");
        return Done{};
    });
}

Environment toolVariables(const Environment& environment) {
    Environment kept;
    for (const char* name :
         {"PATH", "CLOUDSDK_CONFIG", "CLOUDSDK_ACTIVE_CONFIG_NAME", "CLOUDSDK_BILLING_QUOTA_PROJECT"}) {
        if (const auto value = lookUp(environment, name))
            setVariable(kept, name, *value);
    }
    return kept;
}

std::string TargetStatus::text(TimePoint now) const {
    if (problem)
        return polledAt ? "last seen " + formatDuration(now - *polledAt) + " ago" : "unreachable";
    if (!polledAt)
        return "connecting";
    const auto waiting =
        std::ranges::count_if(queued, [](const QueuedResource& each) { return each.state != "ACTIVE"; });
    return counted(nodeCount, "node") + (waiting > 0 ? fmt::format(" · {} queued", waiting) : "");
}

std::vector<std::pair<std::string, std::string>> targetFacts(const TargetStatus& status, TimePoint now) {
    constexpr std::size_t mostQueued = 100;
    const Target& target = status.target;
    std::vector<std::pair<std::string, std::string>> facts{{"State", status.text(now)}};
    if (status.problem)
        facts.emplace_back("Problem", *status.problem);
    facts.emplace_back("Project", target.project);
    facts.emplace_back("Zones", join(target.zones, ", "));
    facts.emplace_back("API", target.apiVersion + (target.apiUrl ? " at " + *target.apiUrl : ""));
    facts.emplace_back("Asked every", durationText(target.pollInterval));
    for (std::size_t index = 0; index < std::min(status.queued.size(), mostQueued); ++index)
        facts.emplace_back(index == 0 ? "Queued resources" : "", status.queued[index].text());
    return facts;
}

} // namespace pitwall
