#pragma once

#include "core/targets/cluster/driver.h"

#include <set>

// One visit to a cluster: all that is to be told and asked, and all that came of it. It runs on the cluster's thread.

namespace pitwall {

/// Where an attempt's output goes on this machine.
struct LogCopy {
    Ticket ticket;
    std::string path;
    /// The attempt's output begins there, right after `heading`.
    Bytes start = 0;
    std::string heading;
};

/// Appends what is new, up to some tens of megabytes at a time. Returns whether that was all. Throws ErrorException.
bool copyLog(ClusterDriver& cluster, const LogCopy& copy);

struct Poll {
    struct Offer {
        RemoteBatch submission;
        /// Nobody wants its runs any more, so it is only looked for.
        bool abandoned = false;
    };

    struct Watched {
        JobId job{};
        LogCopy log;
        bool hasStarted = false;
        std::optional<Duration> cancels;
        bool withdraws = false;
    };

    std::vector<Offer> offers;
    std::vector<Watched> watched;
};

struct PollResult {
    /// For each offer: its ids, or nothing if it was abandoned and is not there.
    std::vector<Result<std::optional<std::vector<std::string>>>> answers;
    std::optional<Error> cancelProblem;
    /// Those that still waited there when they were asked back.
    std::set<JobId> withdrawn;
    Result<ClusterState> survey = failure("It has not been asked");
    /// For each job that has finished: whether its log is here in full, or why it is not.
    std::map<JobId, Result<bool>> logs;
};

PollResult perform(const Poll& round, ClusterDriver& cluster);

} // namespace pitwall
