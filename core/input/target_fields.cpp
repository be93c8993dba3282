#include "core/input/target_fields.h"

#include "core/base/field_reader.h"
#include "core/base/json.h"
#include "core/input/job_fields.h"
#include "core/model/job_spec.h"

namespace pitwall {
namespace {

using enum TargetKind;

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

/// A setting that is a job's option, for the jobs that do not give it.
TargetField jobDefault(const char* key, std::vector<TargetKind> kinds) {
    using enum TargetField::Shape;
    const JobField& field = *findJobField(key);
    const auto shape = field.shape == JobField::Shape::Switch     ? Flag
                       : field.shape == JobField::Shape::Document ? Script
                       : field.isLine()                           ? Line
                                                                  : List;
    return {field.key, field.row.title, field.flag.valueName, field.flag.help, shape, std::move(kinds)};
}

/// Null unless the setting is a default for jobs.
const JobField* optionBehind(const TargetField& field) {
    return findJobField(field.key);
}

ClusterOptions defaultsIn(const TargetEdit& edit) {
    JobSpec spec;
    for (const TargetField& field : targetFields()) {
        const auto given = edit.find(field.key);
        if (given == edit.end() || given->second.empty() || !optionBehind(field))
            continue;
        optionBehind(field)->access.read(spec,
                                         field.shape == TargetField::Shape::Flag   ? FieldValue(true)
                                         : field.shape == TargetField::Shape::List ? FieldValue(itemsOf(given->second))
                                                                                   : FieldValue(given->second),
                                         field.key);
    }
    return spec.cluster;
}

void addDefaults(const ClusterOptions& defaults, TargetEdit& edit) {
    const JobSpec spec{.cluster = defaults};
    for (const TargetField& field : targetFields()) {
        const auto value = optionBehind(field) ? optionBehind(field)->access.write(spec) : std::nullopt;
        if (const auto* items = value ? std::get_if<std::vector<std::string>>(&*value) : nullptr)
            edit[field.key] = join(*items, "\n");
        else if (value)
            edit[field.key] = field.shape == TargetField::Shape::Flag ? "yes" : std::get<std::string>(*value);
    }
}

/// What Slurm's and Ray's own tools would take from the user's environment.
void inherit(Target& target, const Environment& environment) {
    if (target.kind == Ray && !target.tokenFile)
        readText(target.tokenFile, lookUp(environment, "RAY_AUTH_TOKEN_PATH"));
    if (target.kind != Slurm || target.host)
        return;
    for (const char* name : {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"}) {
        if (!target.defaults.clusters)
            readText(target.defaults.clusters, lookUp(environment, name));
    }
    if (const auto libraries = lookUp(environment, "LD_LIBRARY_PATH"))
        setVariable(target.variables, "LD_LIBRARY_PATH", *libraries);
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
        {"clusters", "Cluster", "NAME", "Which of the site's clusters, if not the login node's own", Line, {Slurm}},
        jobDefault("partition", {Slurm}),
        jobDefault("account", {Slurm}),
        jobDefault("qos", {Slurm}),
        jobDefault("constraint", {Slurm}),
        jobDefault("reservation", {Slurm}),
        jobDefault("gpu_option", {Slurm}),
        jobDefault("sbatch", {Slurm}),
        jobDefault("log_dir", {Slurm}),
        {"context", "Context", "NAME", "Of your kubeconfig; the current one if none", Line, {Kubernetes}},
        {"namespace", "Namespace", "NAME", "The context's own if none", Line, {Kubernetes}},
        jobDefault("image", {Slurm, Kubernetes}),
        jobDefault("container_runtime", {Slurm}),
        jobDefault("mount", {Slurm, Kubernetes}),
        jobDefault("kueue_queue", {Kubernetes}),
        jobDefault("toleration", {Kubernetes}),
        jobDefault("node_selector", {Kubernetes}),
        jobDefault("pull_secret", {Kubernetes}),
        jobDefault("service_account", {Kubernetes}),
        jobDefault("restricted", {Kubernetes}),
        jobDefault("pod_patch", {Kubernetes}),
        jobDefault("nodes", {Slurm, Kubernetes}),
        jobDefault("tasks_per_node", {Slurm}),
        jobDefault("requeue", {Slurm, Kubernetes}),
        jobDefault("signal_before", {Slurm}),
        {"prometheus", "Prometheus", "URL", "The site's, for the load of everyone's GPUs", Line, {Slurm, Kubernetes}},
        {"prometheus_direct", "", "", "Ask Prometheus from this machine, not from the login node", Flag, {Slurm}},
        {"no_sampler", "", "", "Do not read the GPUs from inside your jobs", Flag, {Slurm, Kubernetes}},
        {"url", "Dashboard", "URL", "Like http://127.0.0.1:8265", Line, {Ray}},
        {"token_file", "Token file", "FILE", "Where its token is kept, if not where Ray looks", Line, {Ray}},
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
         "By default 2s to 30s, depending on the kind",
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
                      .defaults = defaultsIn(edit),
                      .setup = text("setup"),
                      .copiesDirectory = text("copy").has_value(),
                      .pollIsChosen = text("poll").has_value(),
                      .tokenFile = text("token_file"),
                      .prometheus = text("prometheus"),
                      .prometheusIsDirect = text("prometheus_direct").has_value(),
                      .samples = !text("no_sampler")};
        inherit(target, environment);
        if (target.internalIp && target.iapTunnel)
            refuseField("tunnel_through_iap", "the workers are reached by a tunnel or by internal address, not both");
        if (kind == CloudTpu)
            readText(target.apiUrl, lookUp(environment, "PITWALL_TPU_API_URL"));
        for (FieldText* url : {&target.url, &target.prometheus}) {
            while (*url && (*url)->ends_with('/'))
                (*url)->pop_back();
        }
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
    const bool isUsual =
        target.rests() || (!target.pollIsChosen && target.pollInterval == usualPollInterval(target.kind));
    TargetEdit edit{{"host", target.host.value_or("")},
                    {"ssh_config", target.sshConfig.value_or("")},
                    {"install", target.installs ? "yes" : ""},
                    {"context", target.context.value_or("")},
                    {"url", target.url.value_or("")},
                    {"map", join(mappings, "\n")},
                    {"copy", target.copiesDirectory ? "yes" : ""},
                    {"setup", target.setup.value_or("")},
                    {"token_file", target.tokenFile.value_or("")},
                    {"prometheus", target.prometheus.value_or("")},
                    {"prometheus_direct", target.prometheusIsDirect ? "yes" : ""},
                    {"no_sampler", target.samples ? "" : "yes"},
                    {"poll", isUsual ? "" : durationText(target.pollInterval)}};
    addDefaults(target.defaults, edit);
    std::erase_if(edit, [](const auto& entry) { return entry.second.empty(); });
    return edit;
}

} // namespace pitwall
