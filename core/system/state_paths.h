#pragma once

#include "core/base/environment.h"
#include "core/base/ids.h"
#include "core/base/result.h"

namespace pitwall {

inline constexpr int maxSimulatedDevices = 1024;
/// Set on an engine and its helpers, to the state folder that they serve.
inline constexpr const char* serviceVariable = "PITWALL_SERVICE";
/// Set on a job to a value unique to the attempt, by which its processes can be found without their supervisor.
inline constexpr const char* tokenVariable = "PITWALL_JOB_TOKEN";

/// Where one engine keeps its state: a folder for each host, and within it one for each simulation.
struct StatePaths {
    /// PITWALL_HOME made absolute, when it is set.
    std::optional<std::string> home;
    std::string root;
    std::string hostFolder;
    std::string directory;
    std::string socket;
    std::string windowSettings;
    /// Both are zero for real devices.
    int simulatedGpus = 0;
    int simulatedTpus = 0;

    bool isSimulated() const { return simulatedGpus + simulatedTpus > 0; }

    static Result<StatePaths> from(const Environment& environment);

    std::string database() const { return directory + "/pitwall.db"; }
    std::string history() const { return directory + "/history.db"; }
    std::string metrics() const { return directory + "/metrics.db"; }
    std::string readings() const { return directory + "/readings.db"; }
    std::string usage() const { return directory + "/usage.db"; }
    std::string snapshots() const { return directory + "/code"; }
    std::string cardRoster(std::string_view vendor) const {
        return directory + (vendor.empty() ? "/cards.json" : "/cards-" + std::string(vendor) + ".json");
    }
    std::string lock() const { return directory + "/engine.lock"; }
    std::string engineLog() const { return directory + "/engine.log"; }
    std::string logDirectory() const { return directory + "/logs"; }
    std::string jobLog(JobId job) const { return logDirectory() + '/' + toString(job) + ".log"; }
    /// Copies of those that a job writes on another machine.
    std::string eventFiles(JobId job) const { return logDirectory() + '/' + toString(job) + ".events"; }
    std::string recordDirectory() const { return directory + "/runs"; }
    std::string runRecord(JobId job, int attempt) const;

    Status createDirectories() const;
    /// Says in the host's folder whose it is, so that it is found again if the host is renamed.
    void markHostFolder() const;
    /// Names the folders that may be this host's from before it was renamed and restarted.
    std::optional<std::string> otherHostsAdvice() const;
    /// This process's environment, changed so that a program started with it serves this state.
    Environment serviceEnvironment() const;
};

} // namespace pitwall
