#pragma once

#include "core/model/job_spec.h"
#include "core/model/machine.h"

#include <functional>
#include <set>

namespace pitwall {

/// A job or a process whose cards show no load.
struct IdleHolder {
    std::optional<JobId> job;
    /// Of what is no job.
    std::string name;
    std::string owner;
    std::vector<const Device*> cards;
    std::int64_t cardsHeld = 0;
    /// For how long all of those have been idle.
    Duration idle{};

    /// "6 of its 8 GPUs on gpu09, idle for 1 h 20 min".
    std::string text() const;
};

/// What a target's devices are doing. A held one with no reading is neither working nor idle.
struct TargetLoad {
    std::int64_t total = 0;
    std::int64_t allocated = 0;
    std::int64_t free = 0;
    std::int64_t working = 0;
    std::int64_t idle = 0;
    std::int64_t unread = 0;
    std::optional<double> meanLoadPercent;
    /// Those that waste the most first.
    std::vector<IdleHolder> idleHolders;
    std::set<ReadingSource> sources;

    struct Tenant {
        std::string owner;
        std::optional<TimePoint> startedAt;
    };
    using JobFinder = std::function<std::optional<Tenant>(JobId)>;
    /// A card counts as idle once it has shown no load for `patience`.
    static TargetLoad of(const std::vector<const Device*>& devices, const JobFinder& findJob, TimePoint now,
                         Duration patience);
};

/// Whether anything holds it: a job, a process outside any, or something that only its scheduler knows of.
bool isHeld(const Device& device);

/// Whether it is a free GPU of the type that the spec asks for, in that partition.
bool isFreeFor(const Device& device, const JobSpec& spec, const std::optional<std::string>& partition);

/// Which targets have the free GPUs for a spec now, in a sentence. It is empty for a spec with none. `behind` is
/// the waiting job that has claimed those of this machine.
std::string whereItFits(const JobSpec& spec, const Machine& machine, std::optional<JobId> behind = {});

} // namespace pitwall
