#pragma once

#include "core/base/clock.h"
#include <vector>

// Cloud TPU's nodes and queued resources. States and types stay as the API's own words, so that new ones pass through.

namespace pitwall {

inline constexpr int defaultTpuPort = 8470;

struct TpuEndpoint {
    std::string address;
    int port = defaultTpuPort;

    bool operator==(const TpuEndpoint&) const = default;
    static void describe(auto& self, auto&& key) {
        key("ip_address", self.address);
        key("port", self.port);
    }
};

/// "grpc://10.0.0.2:8470,grpc://10.0.0.3:8470".
std::string endpointsText(const std::vector<TpuEndpoint>& endpoints);

struct TpuSymptom {
    std::string type;
    /// In whole seconds.
    std::optional<TimePoint> time;
    std::optional<std::string> details;
    std::optional<std::string> worker;

    bool isOutOfMemory() const { return type == "OUT_OF_MEMORY" || type == "HBM_OUT_OF_MEMORY"; }
    /// Under 90 seconds old.
    bool isRecent(TimePoint now) const;
    std::string text() const;

    bool operator==(const TpuSymptom&) const = default;

    static void describe(auto& self, auto&& key) {
        key("type", self.type);
        key("time", self.time);
        key("details", self.details);
        key("worker", self.worker);
    }
};

/// Whether running out of each kind of memory makes a node unrecoverable.
struct OomSwitches {
    bool runtime = true;
    bool hbm = true;

    bool operator==(const OomSwitches&) const = default;
};

/// The parts of "projects/P/locations/Z/nodes/N".
struct TpuName {
    std::string project;
    std::string zone;
    std::string node;

    static std::optional<TpuName> parse(std::string_view fullName);
    std::string full() const;
};

/// Whether `text` can be a project, zone, node or version: it is then safe in a URL's path and as an argument.
bool isCloudName(std::string_view text);
/// "WAITING_FOR_RESOURCES" as "waiting for resources".
std::string inWords(std::string_view constant);

struct TpuNode {
    /// The full name, or the address of a TPU that is reached directly.
    std::string name;
    std::optional<std::string> state;
    std::optional<std::string> health;
    std::optional<std::string> healthDescription;
    std::optional<std::string> acceleratorType;
    std::optional<std::string> runtimeVersion;
    bool recoverable = true;
    /// Unknown until it is ready.
    std::optional<std::vector<TpuEndpoint>> endpoints;
    std::optional<std::vector<TpuSymptom>> symptoms;
    bool preemptible = false;
    /// False for the older kind, whose workers cannot be logged in to.
    std::optional<bool> isVm;
    /// The start of an announced maintenance.
    std::optional<TimePoint> maintenanceAt;
    bool maintenanceOngoing = false;
    /// The full name of the one that asked for it.
    std::optional<std::string> queuedResource;
    bool multislice = false;

    std::string shortName() const { return name.substr(name.rfind('/') + 1); }
    /// An older API gave no state for a healthy node.
    bool isReady() const { return state ? state == "READY" : health == "HEALTHY"; }
    bool isDead() const { return state == "PREEMPTED" || state == "TERMINATED"; }
    bool isInMaintenance() const { return maintenanceOngoing || health == "UNHEALTHY_MAINTENANCE"; }
    /// Google stops neither a node of several hosts nor one that a queued resource made.
    bool canBeStopped() const;
    bool isRecoverable(TimePoint now, OomSwitches switches) const;
    /// "ready", "maintenance", "stopped": the one word or two that matter most.
    std::string stateText() const;

    bool operator==(const TpuNode&) const = default;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("state", self.state);
        key("health", self.health);
        key("health_description", self.healthDescription);
        key("accelerator_type", self.acceleratorType);
        key("runtime_version", self.runtimeVersion);
        key("recoverable", self.recoverable);
        key("endpoints", self.endpoints);
        key("symptoms", self.symptoms);
        key("preemptible", self.preemptible);
        key("tpu_vm", self.isVm);
        key("maintenance_at", self.maintenanceAt);
        key("maintenance_ongoing", self.maintenanceOngoing);
        key("queued_resource", self.queuedResource);
        key("multislice", self.multislice);
    }
};

std::vector<std::pair<std::string, std::string>> nodeFacts(const TpuNode& node);

struct QueuedResource {
    std::string name;
    std::optional<std::string> state;
    std::optional<std::string> failure;

    /// "big-run: waiting for resources".
    std::string text() const;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("state", self.state);
        key("failure", self.failure);
    }
};

} // namespace pitwall
