#pragma once

#include "core/model/machine.h"

// The part of the protocol that is about the machine, its settings and its targets.

namespace pitwall {

/// Answered from a fresh reading of the devices.
struct MachineRequest {
    static constexpr std::string_view kind = "machine";
    using Reply = Machine;

    /// It waits a moment for the readings of clusters too.
    bool withReadings = false;

    static void describe(auto& self, auto&& key) { key("with_readings", self.withReadings); }
};

struct PrometheusReply {
    std::string text;

    static void describe(auto& self, auto&& key) { key("text", self.text); }
};

/// Answered from a fresh reading of the devices.
struct PrometheusRequest {
    static constexpr std::string_view kind = "prometheus";
    using Reply = PrometheusReply;

    static void describe(auto&, auto&&) {}
};

inline constexpr Duration usualDriverRelease = std::chrono::minutes(10);

/// Changes the settings that it names. Text is as the user typed it, and blank means all of the machine.
struct ConfigureRequest {
    static constexpr std::string_view kind = "configure";
    using Reply = Settings;
    FieldText gpuPool;
    FieldText cpus;
    FieldText memory;
    std::optional<bool> hostDrained;
    std::vector<std::string> drain;
    std::vector<std::string> resume;
    std::vector<int> ignore;
    std::vector<int> heed;
    /// Programs by name, and cards whose unexplained memory is to be ignored or no longer.
    std::vector<std::string> ignorePrograms;
    std::vector<std::string> heedPrograms;
    std::vector<std::string> ignoreMemory;
    std::vector<std::string> heedMemory;
    /// For how long. Zero takes it back.
    std::optional<Duration> releaseDriver;
    std::optional<bool> recordAlways;
    FieldText notify;
    FieldText eventCommand;
    FieldText applicationXids;
    FieldText stallAfter;
    FieldText keepJobs;
    FieldText prometheusFile;
    FieldText reclaimAfter;
    std::optional<bool> reclaimRequeues;
    std::optional<bool> reclaimWhenNeeded;

    static void describe(auto& self, auto&& key) {
        key("gpu_pool", self.gpuPool);
        key("cpus", self.cpus);
        key("memory", self.memory);
        key("host_drained", self.hostDrained);
        key("drain", self.drain);
        key("resume", self.resume);
        key("ignore", self.ignore);
        key("heed", self.heed);
        key("ignore_programs", self.ignorePrograms);
        key("heed_programs", self.heedPrograms);
        key("ignore_memory", self.ignoreMemory);
        key("heed_memory", self.heedMemory);
        key("release_driver_s", self.releaseDriver);
        key("record_always", self.recordAlways);
        key("notify", self.notify);
        key("on_event", self.eventCommand);
        key("application_xids", self.applicationXids);
        key("stall_after", self.stallAfter);
        key("keep_jobs", self.keepJobs);
        key("prometheus_file", self.prometheusFile);
        key("reclaim_after", self.reclaimAfter);
        key("reclaim_requeues", self.reclaimRequeues);
        key("reclaim_when_needed", self.reclaimWhenNeeded);
    }
};

/// Adds a target, or with none removes the one of that name.
struct TargetRequest {
    static constexpr std::string_view kind = "target";
    using Reply = Done;
    std::string name;
    std::optional<Target> target;
    /// Replaces a target of that name, or removes one that still has jobs, which are then `lost`.
    bool force = false;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("target", self.target);
        key("force", self.force);
    }
};

/// Has the targets listed again now, because the client has signed in to one, or is changing this node.
struct NodeChangeRequest {
    static constexpr std::string_view kind = "node_change";
    using Reply = Done;
    std::string node;
    /// It is about to leave the ready state, which is then no cause for an alert.
    bool interrupts = false;

    static void describe(auto& self, auto&& key) {
        key("node", self.node);
        key("interrupts", self.interrupts);
    }
};

/// After its answer, `JobList`, `EventList` and `MachineUpdate` notices follow as things change.
struct WatchRequest {
    static constexpr std::string_view kind = "watch";
    using Reply = Done;

    /// The devices of targets then come as `DeviceChanges`, and are left out of each update.
    bool takesChanges = false;

    static void describe(auto& self, auto&& key) { key("takes_changes", self.takesChanges); }
};

struct MachineUpdate {
    static constexpr std::string_view kind = "machine";
    Machine machine;
    /// It follows a second's recording, not a change to the queue.
    bool tick = false;
    /// It has only the devices that the engine itself hands out.
    bool leavesOutTargets = false;

    static void describe(auto& self, auto&& key) {
        key("machine", self.machine);
        key("tick", self.tick);
        key("leaves_out_targets", self.leavesOutTargets);
    }
};

} // namespace pitwall
