#include "core/input/target_fields.h"

#include "core/base/field_reader.h"
#include "core/base/json.h"

namespace pitwall {
namespace {

using enum TargetKind;

/// Slurm's controller is shared by thousands, while an SSH host's engine answers from memory.
Duration usualPollInterval(TargetKind kind) {
    return std::chrono::seconds(kind == Ssh ? 2 : kind == Kubernetes || kind == Ray ? 5 : 15);
}

std::vector<std::string> itemsOf(const FieldText& text, char separator = '\n') {
    std::vector<std::string> items;
    for (const std::string& line : split(text.value_or(""), '\n')) {
        for (const std::string& item : split(line, separator)) {
            if (!trimmed(item).empty())
                items.emplace_back(trimmed(item));
        }
    }
    return items;
}

PathMapping mappingOf(std::string_view text) {
    const auto folder = [](std::string_view path) {
        path = trimmed(path);
        return std::string(path.size() > 2 && path.ends_with('/') ? path.substr(0, path.size() - 1) : path);
    };
    const auto equals = std::min(text.find('='), text.size());
    return {folder(text.substr(0, equals)), folder(text.substr(std::min(equals + 1, text.size())))};
}

} // namespace

std::span<const TargetField> targetFields() {
    using enum TargetField::Shape;
    static const std::vector<TargetField> fields{
        {"host",
         "Host",
         "HOST",
         "As for ssh. For Slurm, its login node, unless that is this machine",
         Line,
         {Ssh, Slurm}},
        {"ssh_config", "SSH config", "FILE", "A file to use in place of ~/.ssh/config", Line, {Ssh, Slurm}},
        {"install", "", "", "Copy Pitwall's engine to ~/.pitwall on the host, so that it can run jobs", Flag, {Ssh}},
        {"partition", "Partition", "NAME", "For jobs that name none", Line, {Slurm}},
        {"account", "Account", "NAME", "For jobs that name none", Line, {Slurm}},
        {"context", "Context", "NAME", "Of your kubeconfig; the current one if none", Line, {Kubernetes}},
        {"namespace", "Namespace", "NAME", "The context's own if none", Line, {Kubernetes}},
        {"image", "Image", "IMAGE", "For jobs that name none", Line, {Kubernetes}},
        {"mount", "Mounts", "MOUNT", "host:/DIR, nfs:SERVER:/DIR:/PATH, pvc:CLAIM:/PATH or v3io", List, {Kubernetes}},
        {"url", "Dashboard", "URL", "Like http://127.0.0.1:8265", Line, {Ray}},
        {"map",
         "Shared folders",
         "/HERE=/THERE",
         "/HERE=/THERE, for a folder that has another path there",
         List,
         {Ssh, Slurm, Kubernetes, Ray}},
        {"copy", "", "", "Copy the working directory there before each job", Flag, {Ssh, Slurm, Ray}},
        {"setup",
         "Set-up script",
         "SCRIPT",
         "Runs before each job, like: module load cuda",
         Script,
         {Ssh, Slurm, Kubernetes, Ray}},
        {"project", "Project", "ID", "The Google Cloud project", Line, {CloudTpu}},
        {"zone", "Zones", "ZONE", "Like us-central2-b, europe-west4-a; or - for all", List, {CloudTpu}},
        {"api", "API", "VERSION", "v2; or v1 for the older TPU Nodes", Line, {CloudTpu}},
        {"no_runtime_oom_exit", "", "", "A job goes on when its node runs out of host memory", Flag, {CloudTpu}},
        {"no_hbm_oom_exit", "", "", "A job goes on when its node runs out of HBM", Flag, {CloudTpu}},
        {"internal_ip", "", "", "Reach the workers by their internal addresses", Flag, {CloudTpu}},
        {"tunnel_through_iap", "", "", "Reach the workers through an Identity-Aware Proxy tunnel", Flag, {CloudTpu}},
        {"poll",
         "Ask every",
         "DURATION",
         "By default 2s to 15s, depending on the kind",
         Line,
         {Ssh, Slurm, Kubernetes, Ray, CloudTpu}},
    };
    return fields;
}

bool hasSetting(TargetKind kind, std::string_view key) {
    return std::ranges::any_of(targetFields(),
                               [&](const TargetField& field) { return field.key == key && field.isFor(kind); });
}

Result<Target> makeTarget(const std::string& name, TargetKind kind, const TargetEdit& edit,
                          const Environment& environment) {
    return tryCall([&] {
        for (const TargetField& field : targetFields()) {
            if (edit.contains(field.key) && !field.isFor(kind))
                refuseField(field.key, fmt::format("a target of the kind {} has no such setting", nameOf(kind)));
        }
        const auto text = [&](const char* key) {
            FieldText value;
            readText(value, edit.contains(key) ? FieldText(edit.at(key)) : std::nullopt);
            return value;
        };
        Target target{.name = name,
                      .kind = kind,
                      .project = text("project").value_or(""),
                      .zones = itemsOf(text("zone"), ','),
                      .apiVersion = text("api").value_or("v2"),
                      .oomEnds = {!text("no_runtime_oom_exit"), !text("no_hbm_oom_exit")},
                      .internalIp = text("internal_ip").has_value(),
                      .iapTunnel = text("tunnel_through_iap").has_value(),
                      .variables = toolVariables(environment),
                      .host = kind == Ssh ? FieldText(text("host").value_or(name)) : text("host"),
                      .sshConfig = text("ssh_config"),
                      .installs = text("install").has_value(),
                      .context = text("context"),
                      .url = text("url"),
                      .defaults = {0, text("partition"), text("account"), text("namespace"), text("image"),
                                   itemsOf(text("mount"))},
                      .setup = text("setup"),
                      .copiesDirectory = text("copy").has_value()};
        if (target.internalIp && target.iapTunnel)
            refuseField("tunnel_through_iap", "the workers are reached by a tunnel or by internal address, not both");
        if (kind == CloudTpu)
            readText(target.apiUrl, lookUp(environment, "PITWALL_TPU_API_URL"));
        while (target.url && target.url->ends_with('/'))
            target.url->pop_back();
        std::ranges::transform(itemsOf(text("map")), std::back_inserter(target.mappings), mappingOf);
        std::optional<Duration> interval;
        readOptional(interval, text("poll"), "poll", parseDuration);
        target.pollInterval = text("poll") ? interval.value_or(Duration()) : usualPollInterval(kind);
        validate(target).orThrow();
        return target;
    });
}

TargetEdit editFor(const Target& target) {
    std::vector<std::string> mappings;
    for (const auto& [here, there] : target.mappings)
        mappings.push_back(here + '=' + there);
    const ClusterOptions& defaults = target.defaults;
    TargetEdit edit{
        {"host", target.host.value_or("")},
        {"ssh_config", target.sshConfig.value_or("")},
        {"install", target.installs ? "yes" : ""},
        {"partition", defaults.partition.value_or("")},
        {"account", defaults.account.value_or("")},
        {"context", target.context.value_or("")},
        {"namespace", defaults.nameSpace.value_or("")},
        {"image", defaults.image.value_or("")},
        {"mount", join(defaults.mounts, "\n")},
        {"url", target.url.value_or("")},
        {"map", join(mappings, "\n")},
        {"copy", target.copiesDirectory ? "yes" : ""},
        {"setup", target.setup.value_or("")},
        {"poll", target.pollInterval == usualPollInterval(target.kind) ? "" : durationText(target.pollInterval)}};
    std::erase_if(edit, [](const auto& entry) { return entry.second.empty(); });
    return edit;
}

} // namespace pitwall
