#pragma once

#include "core/model/environment.h"
#include "core/model/tpu.h"
#include <cstdint>

namespace pitwall {

enum class TargetKind { CloudTpu };

constexpr auto enumNames(TargetKind) {
    return std::to_array<std::string_view>({"cloud-tpu"});
}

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
    /// How the user's tools were found and configured when the target was added. See `toolVariables`.
    Environment variables;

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
        key("variables", self.variables);
    }
};

Status validate(const Target& target);
/// PATH and the like, which hold no secret. The engine may have been started without them.
Environment toolVariables(const Environment& environment);

struct TargetStatus {
    Target target;
    /// When it last answered for every zone.
    std::optional<TimePoint> polledAt;
    std::optional<std::string> problem;
    std::int64_t nodeCount = 0;
    std::vector<QueuedResource> queued;

    /// "2 nodes · 1 queued", or why that is not known.
    std::string text(TimePoint now) const;

    static void describe(auto& self, auto&& key) {
        Target::describe(self.target, key);
        key("polled_at", self.polledAt);
        key("problem", self.problem);
        key("node_count", self.nodeCount);
        key("queued_resources", self.queued);
    }
};

std::vector<std::pair<std::string, std::string>> targetFacts(const TargetStatus& status, TimePoint now);

} // namespace pitwall
