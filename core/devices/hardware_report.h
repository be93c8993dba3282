#pragma once

#include "core/devices/provider.h"
#include "core/system/state_paths.h"

// What each provider saw, as its driver gave it, so that a test can play a machine that nobody here has.

namespace pitwall {

/// The part of /sys and /dev that was looked at.
struct FileRecord {
    std::map<std::string, std::string> files;
    std::map<std::string, std::string> links;
    /// Whatever else was found to exist.
    std::vector<std::string> paths;

    static void describe(auto& self, auto&& key) {
        key("files", self.files);
        key("links", self.links);
        key("paths", self.paths);
    }
};

/// One call of a driver's library.
struct DriverCall {
    std::string function;
    int result = 0;
    /// A number for a value or a handle. For a pointer, "=" and in hex the bytes that it then pointed to.
    std::vector<std::string> arguments;

    static void describe(auto& self, auto&& key) {
        key("function", self.function);
        key("result", self.result);
        key("arguments", self.arguments);
    }
};

struct ProviderReport {
    Vendor vendor = Vendor::Nvidia;
    /// Why there is nothing else.
    std::optional<std::string> problem;
    /// What Pitwall made of the rest.
    DeviceSample sample;
    FileRecord record;
    std::vector<DriverCall> calls;

    static void describe(auto& self, auto&& key) {
        key("vendor", self.vendor);
        key("problem", self.problem);
        key("sample", self.sample);
        FileRecord::describe(self.record, key);
        key("calls", self.calls);
    }
};

struct HardwareReport {
    int schemaVersion = 1;
    std::string pitwallVersion;
    /// The kernel's release and the CPU's architecture.
    std::string system;
    std::vector<ProviderReport> providers;

    static void describe(auto& self, auto&& key) {
        key("schema_version", self.schemaVersion);
        key("pitwall_version", self.pitwallVersion);
        key("system", self.system);
        key("providers", self.providers);
    }
};

/// Runs each vendor's helper program. It names no user, no host and no file outside /sys and /dev.
Status writeHardwareReport(const std::string& path, const StatePaths& paths);

inline constexpr std::string_view reportFlag = "--report";
/// For a helper that was given that flag. It samples twice, since rates are differences.
DeviceSample sampleForReport(const std::function<DeviceSample()>& takeSample);
void printReport(const ProviderReport& report);

} // namespace pitwall
