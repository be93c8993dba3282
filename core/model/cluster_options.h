#pragma once

#include "core/model/resources.h"

#include <vector>

namespace pitwall {

/// What only some clusters can be asked for. A target holds the same, as defaults for its jobs.
struct ClusterOptions {
    /// Zero is the same as one.
    int nodes = 0;
    std::optional<std::string> partition;
    std::optional<std::string> account;
    std::optional<std::string> nameSpace;
    std::optional<std::string> image;
    /// As typed; see `Mount`.
    std::vector<std::string> mounts;

    /// With `defaults` for what is absent, and the mounts of both.
    ClusterOptions over(const ClusterOptions& defaults) const;

    bool operator==(const ClusterOptions&) const = default;

    static void describe(auto& self, auto&& key) {
        key("nodes", self.nodes);
        key("partition", self.partition);
        key("account", self.account);
        key("namespace", self.nameSpace);
        key("image", self.image);
        key("mounts", self.mounts);
    }
};

Status validate(const ClusterOptions& options);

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
