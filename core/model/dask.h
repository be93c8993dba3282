#pragma once

#include "core/base/field_text.h"
#include "core/base/ids.h"
#include "core/model/resources.h"

#include <vector>

namespace pitwall {

inline constexpr int mostDaskWorkers = 1000;

/// The number of workers. It is fixed when the two are equal, and otherwise follows the load.
struct DaskSize {
    int least = 0;
    int most = 16;

    bool isFixed() const { return least == most; }

    bool operator==(const DaskSize&) const = default;

    static void describe(auto& self, auto&& key) {
        key("min_workers", self.least);
        key("max_workers", self.most);
    }
};

/// Makes a job part of a Dask cluster. The cluster lasts as long as its scheduler's job, whose role says what the
/// workers are.
struct DaskRole {
    std::string name;
    /// Tells it from every other cluster, past ones of the same name too.
    std::string id;
    bool isScheduler = true;
    DaskSize size;
    int threads = 1;
    Resources workerResources;
    std::vector<std::string> workerCommand;
    /// That of the user's own Dask, which a cluster's image must match.
    std::optional<std::string> version;

    bool operator==(const DaskRole&) const = default;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("id", self.id);
        key("scheduler", self.isScheduler);
        DaskSize::describe(self.size, key);
        key("threads", self.threads);
        key("worker_resources", self.workerResources);
        key("worker_command", self.workerCommand);
        key("version", self.version);
    }
};

/// What a scheduler says of itself.
struct DaskCounts {
    std::int64_t workers = 0;
    /// All that it knows, of which `pending` have yet to be computed.
    std::int64_t tasks = 0;
    std::int64_t pending = 0;
    /// By Dask's own reckoning.
    std::int64_t desiredWorkers = 0;

    static void describe(auto& self, auto&& key) {
        key("workers", self.workers);
        key("tasks", self.tasks);
        key("pending", self.pending);
        key("desired_workers", self.desiredWorkers);
    }
};

struct DaskStatus {
    std::string name;
    std::string target;
    JobId scheduler{};
    std::vector<JobId> workerJobs;
    DaskSize size;
    std::optional<std::string> address;
    /// The lines that connect a client.
    std::optional<std::string> connect;
    /// Unknown while the scheduler does not answer.
    std::optional<DaskCounts> counts;
    std::optional<std::string> problem;

    /// The workers', then the scheduler's.
    std::vector<JobId> jobs() const;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("target", self.target);
        key("scheduler_job", self.scheduler);
        key("worker_jobs", self.workerJobs);
        DaskSize::describe(self.size, key);
        key("address", self.address);
        key("connect", self.connect);
        key("counts", self.counts);
        key("problem", self.problem);
    }
};

/// `workers` fixes the number. Otherwise the bounds are laid over `size`; an upper bound of zero is the usual one.
Result<DaskSize> applyEdit(DaskSize size, const FieldText& workers, const FieldText& least, const FieldText& most);

} // namespace pitwall
