#include "core/model/target.h"

#include "core/base/field_reader.h"
#include "core/model/job.h"

#include <algorithm>

namespace pitwall {

namespace {

void requireName(const std::string& text, const char* field, const char* example) {
    if (text.empty())
        refuseField(field, fmt::format("it is needed; write something like {}", example));
    if (!isCloudName(text))
        refuseField(field,
                    fmt::format("'{}' has other characters than letters, digits and dashes", abbreviated(text, 40)));
}

void validateProject(const Target& target) {
    constexpr std::size_t mostZones = 64;
    requireName(target.project, "project", "my-project");
    if (target.zones.empty() || target.zones.size() > mostZones)
        refuseField("zone", fmt::format("give from 1 to {} zones, like us-central2-b, or - for all", mostZones));
    for (const std::string& zone : target.zones) {
        if (zone != "-")
            requireName(zone, "zone", "us-central2-b");
    }
    if (target.apiVersion != "v1" && target.apiVersion != "v2")
        refuseField("api", fmt::format("'{}' is not v1 or v2", abbreviated(target.apiVersion, 40)));
}

bool isOneWord(const std::string& text) {
    return !text.starts_with('-') && printable(text) == text &&
           text.find_first_of(" '\"`$\\;&|<>(){}") == std::string::npos;
}

bool isUrl(const std::string& text) {
    return isOneWord(text) && (text.starts_with("http://") || text.starts_with("https://"));
}

void validateCluster(const Target& target) {
    constexpr std::size_t longestSetup = 32 * kibibyte;
    if (target.kind == TargetKind::Ssh && !target.host)
        refuseField("host", "it is needed; write it as you would for ssh");
    if (target.host && !isOneWord(*target.host))
        refuseField("host", fmt::format("'{}' is not HOST or USER@HOST", abbreviated(*target.host, 60)));
    if (target.kind == TargetKind::Ray && !isUrl(target.url.value_or("")))
        refuseField("url", "write the dashboard's address, like http://127.0.0.1:8265");
    if (target.url && target.url->find('@') != std::string::npos)
        refuseField("url", "a password in it would show in every listing; use --token-file or a tunnel");
    if (target.prometheus &&
        (!isUrl(*target.prometheus) || target.prometheus->find_first_of("?#") != std::string::npos))
        refuseField("prometheus", "write its address with no query, like http://prometheus.example.edu:9090");
    if (target.prometheus && mentions(*target.prometheus, "@"))
        refuseField("prometheus",
                    "a password in it would show in every listing; use ~/.netrc on the login node, or a tunnel");
    if (target.setup && (target.setup->size() > longestSetup || target.setup->find('\0') != std::string::npos))
        refuseField("setup", "the script is longer than 32 KiB or holds a NUL byte");
    if (target.copiesDirectory && target.kind == TargetKind::Slurm && !target.host)
        refuseField("copy", "with no login node there is nowhere to copy to");
    for (const auto& [here, there] : target.mappings) {
        if (!here.starts_with('/') || !(there.starts_with('/') || there.starts_with("~/")))
            refuseField("map", fmt::format("'{}' is not /HERE=/THERE", abbreviated(here + '=' + there, 80)));
    }
    validate(target.defaults).orThrow();
}

} // namespace

std::string_view titleOf(TargetKind kind) {
    return std::to_array<std::string_view>({"SSH host", "Slurm", "Kubernetes", "Ray", "Cloud TPU"})
        .at(static_cast<std::size_t>(kind));
}

std::string Target::address() const {
    if (!isCluster())
        return project + ' ' + join(zones, ",");
    return host.value_or(context.value_or(url.value_or("this machine")));
}

bool Target::rests() const {
    // A record from before `pollIsChosen` tells of a choice only by its value.
    const Duration unchosen = kind == TargetKind::Slurm ? std::chrono::seconds(15) : usualPollInterval(kind);
    return kind != TargetKind::Ssh && !pollIsChosen &&
           (pollInterval == unchosen || pollInterval == usualPollInterval(kind));
}

Duration Target::readingInterval() const {
    constexpr Duration usual = std::chrono::seconds(15);
    return rests() ? usual : std::min(usual, pollInterval);
}

/// Slurm's controller is shared by thousands, while an SSH host's engine answers from memory.
Duration usualPollInterval(TargetKind kind) {
    using enum TargetKind;
    return std::chrono::seconds(kind == Ssh ? 2 : kind == Slurm ? 30 : kind == CloudTpu ? 15 : 5);
}

Status validate(const Target& target) {
    return tryCall([&] {
        requireName(target.name, "name", "research");
        if (target.name == localTarget)
            refuseField("name", "'local' stands for this machine");
        target.isCluster() ? validateCluster(target) : validateProject(target);
        if (target.pollInterval < std::chrono::seconds(1) || target.pollInterval > std::chrono::hours(1))
            refuseField("poll", "it must be from 1s to 1h");
        return Done{};
    });
}

Environment toolVariables(const Environment& environment) {
    Environment kept;
    for (const char* name :
         {"PATH", "CLOUDSDK_CONFIG", "CLOUDSDK_ACTIVE_CONFIG_NAME", "CLOUDSDK_BILLING_QUOTA_PROJECT", "KUBECONFIG",
          "AWS_PROFILE", "SLURM_CONF", "SLURM_CONF_SERVER", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"}) {
        if (const auto value = lookUp(environment, name))
            setVariable(kept, name, *value);
    }
    return kept;
}

} // namespace pitwall
