#pragma once

#include "core/base/clock.h"
#include "core/model/resources.h"

#include <vector>

namespace pitwall {

/// What only some clusters can be asked for. A target holds the same, as defaults for its jobs. Text is as typed.
struct ClusterOptions {
    /// Zero is the same as one.
    int nodes = 0;
    std::optional<std::string> partition;
    std::optional<std::string> account;
    std::optional<std::string> nameSpace;
    std::optional<std::string> image;
    /// See `Mount`.
    std::vector<std::string> mounts;
    /// Pre-emption and the failure of a node start a new attempt, which uses up no retry.
    std::optional<bool> requeues;

    int tasksPerNode = 0;
    std::optional<std::string> qos;
    std::optional<std::string> constraint;
    std::optional<std::string> reservation;
    std::optional<std::string> clusters;
    /// The option of sbatch by which the site wants GPUs asked for, or "none".
    std::optional<std::string> gpuOption;
    std::optional<std::string> containerRuntime;
    std::optional<std::string> logDirectory;
    std::vector<std::string> sbatch;
    /// How long before its time limit the job is signalled.
    std::optional<Duration> signalBefore;

    /// See `Toleration`.
    std::vector<std::string> tolerations;
    std::vector<std::string> nodeSelectors;
    std::vector<std::string> pullSecrets;
    std::optional<std::string> serviceAccount;
    std::optional<std::string> kueueQueue;
    /// It meets the "restricted" Pod Security Standard.
    bool restricted = false;
    /// A strategic merge patch, in JSON or YAML.
    std::optional<std::string> podPatch;

    /// With `defaults` for what is absent, and the list items of both.
    ClusterOptions over(const ClusterOptions& defaults) const;
    /// Whether it has any that an engine of protocol 1 would pass over.
    bool hasNewerOptions() const {
        return *this != ClusterOptions{nodes, partition, account, nameSpace, image, mounts};
    }

    bool operator==(const ClusterOptions&) const = default;

    static void describe(auto& self, auto&& key) {
        key("nodes", self.nodes);
        key("partition", self.partition);
        key("account", self.account);
        key("namespace", self.nameSpace);
        key("image", self.image);
        key("mounts", self.mounts);
        key("requeue", self.requeues);
        key("tasks_per_node", self.tasksPerNode);
        key("qos", self.qos);
        key("constraint", self.constraint);
        key("reservation", self.reservation);
        key("clusters", self.clusters);
        key("gpu_option", self.gpuOption);
        key("container_runtime", self.containerRuntime);
        key("log_dir", self.logDirectory);
        key("sbatch", self.sbatch);
        key("signal_before_s", self.signalBefore);
        key("tolerations", self.tolerations);
        key("node_selectors", self.nodeSelectors);
        key("pull_secrets", self.pullSecrets);
        key("service_account", self.serviceAccount);
        key("kueue_queue", self.kueueQueue);
        key("restricted", self.restricted);
        key("pod_patch", self.podPatch);
    }
};

Status validate(const ClusterOptions& options);

struct Toleration {
    std::string key;
    /// Without one, any value is tolerated.
    std::optional<std::string> value;
    /// Empty for all of them.
    std::string effect;

    /// Reads "KEY[=VALUE][:EFFECT]".
    static Result<Toleration> parse(std::string_view text);
};

struct Mount {
    enum class Kind { HostPath, Nfs, Claim, V3io };

    Kind kind = Kind::HostPath;
    /// A path on the node or the server, a claim, or the secret that holds v3io's key.
    std::string source;
    std::string server;
    /// In the container.
    std::string path;
    bool readOnly = false;

    /// Reads "host:/data[:/path]", "nfs:SERVER:/export:/path" and "pvc:CLAIM:/path", each with an optional ":ro", and
    /// "v3io[:SECRET]".
    static Result<Mount> parse(std::string_view text);
};

/// Letters, digits, dots, dashes and underscores, not starting with a dash: safe as an argument and in a directive.
bool isPlainName(std::string_view text);

} // namespace pitwall
