#pragma once

#include "core/client/client.h"
#include "core/input/job_edit.h"
#include "core/protocol/submission_messages.h"
#include "core/targets/cluster/driver.h"

#include <span>

// A Dask cluster is a scheduler's job, and as many workers' jobs as the engine keeps beside it.

namespace pitwall {

/// What the user typed, by the keys of `daskFields`, and what the roles share with any job.
struct DaskEdit {
    std::string name;
    std::map<std::string, std::string> fields;
    /// Its target, image, variables and so on.
    JobEdit job;
    std::vector<std::string> workerArguments;
};

struct DaskField {
    const char* key;
    const char* title;
    const char* valueName;
    const char* help;
};

/// Each may also be given for one role, with "scheduler_" or "worker_" before its key.
std::span<const DaskField> daskResourceFields();
std::span<const DaskField> daskSizeFields();

/// The scheduler's job.
Result<JobSpec> planDask(const DaskEdit& edit, const StatePaths& paths, const Environment& submitter);
/// Submits it. One on this machine first gets a certificate and key that only this user can read, which go when it
/// does. Throws ErrorException.
Submitted launchDask(Client& client, const SubmitRequest& request, const StatePaths& paths);
std::string daskFolder(const DaskRole& role, const StatePaths& paths);

/// Where the scheduler listens, and the lines that connect to it. Unknown until a local one has said.
struct DaskEndpoint {
    std::string address;
    std::string connect;
    /// Of a local one's web server.
    std::string webUrl;
};
std::optional<DaskEndpoint> daskEndpoint(const JobSpec& scheduler, const StatePaths& paths);
/// From the answer to `daskIdentityPath`.
std::optional<DaskEndpoint> daskEndpointOnCluster(const std::string& identityPage);

inline constexpr const char* daskCountsPath = "/json/counts.json";
DaskCounts readDaskCounts(std::string_view json);

/// Within its bounds, a worker is taken away only while the cluster has no task.
int wantedDaskWorkers(DaskSize size, int threads, int present, const std::optional<DaskCounts>& counts,
                      Duration idleFor);

} // namespace pitwall
