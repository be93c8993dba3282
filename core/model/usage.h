#pragma once

#include "core/model/job.h"

namespace pitwall {

/// Names a job in the ledger, so that its record here and a cluster's accounting of it meet. It is negative, since a
/// job of this machine goes by its own number.
std::int64_t usageKeyOf(std::string_view target, std::string_view idOnTarget);

/// A stretch of time in which a job, or a process outside any job, held GPUs.
struct UsageEntry {
    std::int64_t key = 0;
    TimePoint from;
    TimePoint to;
    int gpus = 0;
    std::string target;
    std::string user;
    std::string account;
    std::string name;
    /// Tells apart a process's stretches on several cards. From accounting, it names the run whichever target asked.
    std::int64_t part = 0;
    /// It is from the cluster's own accounting, which replaces whatever was seen of that job from here.
    bool isAccounted = false;
    /// Its end was not seen. It lasted at least this long, and so shortens no earlier entry of the same stretch.
    bool isOpenEnded = false;

    static void describe(auto& self, auto&& key) {
        key("key", self.key);
        key("from", self.from);
        key("to", self.to);
        key("gpus", self.gpus);
        key("target", self.target);
        key("user", self.user);
        key("account", self.account);
        key("name", self.name);
        key("open_ended", self.isOpenEnded);
    }
};

/// What a job's cards were read to do, within one hour of the clock.
struct UsageReading {
    TimePoint from = TimePoint::max();
    TimePoint to;
    double observedGpuSeconds = 0;
    double idleGpuSeconds = 0;
    double joules = 0;
};

enum class UsageBy { User, Account, Target, Name };

constexpr auto enumNames(UsageBy) {
    return std::to_array<std::string_view>({"user", "account", "target", "name"});
}

struct UsageQuery {
    TimePoint from;
    TimePoint to;
    UsageBy by = UsageBy::User;
    std::optional<std::string> target;

    static void describe(auto& self, auto&& key) {
        key("from", self.from);
        key("to", self.to);
        key("by", self.by);
        key("target", self.target);
    }
};

struct UsageRow {
    /// Absent for jobs with no account, and for processes whose owner cannot be seen.
    std::optional<std::string> key;
    std::int64_t jobs = 0;
    double gpuHours = 0;
    /// These two are of the observed time alone, and unknown if there was none.
    std::optional<double> idleGpuHours;
    std::optional<double> energyKwh;
    /// The part of the GPU-hours for which there is a reading of the load, from 0 to 1.
    double observedShare = 0;
    bool simulated = false;

    static void describe(auto& self, auto&& key) {
        key("key", self.key);
        key("jobs", self.jobs);
        key("gpu_hours", self.gpuHours);
        key("idle_gpu_hours", self.idleGpuHours);
        key("energy_kwh", self.energyKwh);
        key("observed_share", self.observedShare);
        key("simulated", self.simulated);
    }
};

UsageRow totalOf(const std::vector<UsageRow>& rows);

} // namespace pitwall
