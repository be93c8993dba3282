#pragma once

#include "core/base/environment.h"
#include "core/model/cluster_options.h"
#include "core/model/tpu.h"

#include <cstdint>
#include <map>

namespace pitwall {

enum class TargetKind { Ssh, Slurm, Kubernetes, Ray, CloudTpu };

constexpr auto enumNames(TargetKind) {
    return std::to_array<std::string_view>({"ssh", "slurm", "kubernetes", "ray", "cloud-tpu"});
}
constexpr auto enumFallback(TargetKind) {
    return LeftOut{};
}

/// "SSH host", "Slurm".
std::string_view titleOf(TargetKind kind);

/// Where a folder of this machine is on a target.
struct PathMapping {
    std::string here;
    std::string there;

    bool operator==(const PathMapping&) const = default;

    static void describe(auto& self, auto&& key) {
        key("here", self.here);
        key("there", self.there);
    }
};

/// Somewhere other than this machine that has devices.
struct Target {
    std::string name;
    TargetKind kind = TargetKind::CloudTpu;
    std::string project;
    /// "-" stands for all of them.
    std::vector<std::string> zones;
    std::string apiVersion = "v2";
    /// PITWALL_TPU_API_URL as it was when the target was added.
    std::optional<std::string> apiUrl;
    Duration pollInterval = std::chrono::seconds(15);
    OomSwitches oomEnds;
    /// How gcloud reaches workers that have no external address.
    bool internalIp = false;
    bool iapTunnel = false;
    /// How the user's tools were found and configured when the target was added. See `toolVariables`.
    Environment variables;

    /// An SSH host, or Slurm's login node, as ssh takes it.
    std::optional<std::string> host;
    std::optional<std::string> sshConfig;
    /// What the host called itself when it was added. Its engine's state is that machine's alone.
    std::optional<std::string> hostName;
    /// The user has agreed to a copy of the engine on the host.
    bool installs = false;
    std::optional<std::string> context;
    /// Of Ray's dashboard.
    std::optional<std::string> url;
    ClusterOptions defaults;
    std::vector<PathMapping> mappings;
    /// Shell commands that run before each job.
    std::optional<std::string> setup;
    bool copiesDirectory = false;
    /// The user has set `pollInterval`, so it holds even while nothing is going on.
    bool pollIsChosen = false;
    /// Where the token for Ray's dashboard is kept.
    std::optional<std::string> tokenFile;
    /// The address of the site's Prometheus.
    std::optional<std::string> prometheus;
    /// It is asked from this machine, and not from the login node.
    bool prometheusIsDirect = false;
    /// Its GPUs are read from inside the user's jobs.
    bool samples = true;

    /// Whether it has a queue of its own, to which jobs are handed over.
    bool isCluster() const { return kind != TargetKind::CloudTpu; }
    /// Its host, context, URL or project.
    std::string address() const;
    /// Whether it is asked less while nobody looks, since the user has set no pace.
    bool rests() const;
    /// How often a sampler or Prometheus reads its GPUs.
    Duration readingInterval() const;

    bool operator==(const Target&) const = default;
    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("kind", self.kind);
        key("project", self.project);
        key("zones", self.zones);
        key("api_version", self.apiVersion);
        key("api_url", self.apiUrl);
        key("poll_s", self.pollInterval);
        key("runtime_oom_exit", self.oomEnds.runtime);
        key("hbm_oom_exit", self.oomEnds.hbm);
        key("internal_ip", self.internalIp);
        key("tunnel_through_iap", self.iapTunnel);
        key("variables", self.variables);
        key("host", self.host);
        key("ssh_config", self.sshConfig);
        key("host_name", self.hostName);
        key("install", self.installs);
        key("context", self.context);
        key("url", self.url);
        ClusterOptions::describe(self.defaults, key);
        key("map", self.mappings);
        key("setup", self.setup);
        key("copy", self.copiesDirectory);
        key("poll_chosen", self.pollIsChosen);
        key("token_file", self.tokenFile);
        key("prometheus", self.prometheus);
        key("prometheus_direct", self.prometheusIsDirect);
        key("sampler", self.samples);
    }
};

Status validate(const Target& target);
Duration usualPollInterval(TargetKind kind);
/// PATH and the like, which hold no secret. The engine may have been started without them.
Environment toolVariables(const Environment& environment);

/// What a cluster has for a job to choose from.
struct TargetChoices {
    std::vector<std::string> partitions;
    std::vector<std::string> accounts;
    std::vector<std::string> nameSpaces;
    std::vector<std::string> gpuTypes;
    std::vector<std::string> qos;
    std::vector<std::string> features;
    std::vector<std::string> reservations;

    static void describe(auto& self, auto&& key) {
        key("partitions", self.partitions);
        key("accounts", self.accounts);
        key("namespaces", self.nameSpaces);
        key("gpu_types", self.gpuTypes);
        key("qos_names", self.qos);
        key("features", self.features);
        key("reservations", self.reservations);
    }
};

struct TargetStatus {
    Target target;
    /// When it last answered for every zone.
    std::optional<TimePoint> polledAt;
    std::optional<std::string> problem;
    std::int64_t nodeCount = 0;
    std::vector<QueuedResource> queued;
    TargetChoices offers;
    /// Labels and values: its version, its use, and what it does not tell.
    std::map<std::string, std::string> facts;
    /// Why it is only watched, and takes no jobs.
    std::optional<std::string> noJobsReason;
    /// Why readings that should be there are not.
    std::vector<std::string> readingProblems;

    static void describe(auto& self, auto&& key) {
        Target::describe(self.target, key);
        key("polled_at", self.polledAt);
        key("problem", self.problem);
        key("node_count", self.nodeCount);
        key("queued_resources", self.queued);
        TargetChoices::describe(self.offers, key);
        key("facts", self.facts);
        key("no_jobs_reason", self.noJobsReason);
        key("reading_problems", self.readingProblems);
    }
};

} // namespace pitwall
