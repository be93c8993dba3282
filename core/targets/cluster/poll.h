#pragma once

#include "core/targets/cluster/driver.h"

#include <set>

// One visit of the control lane to a cluster: all that is to be asked and told, and all that came of it.

namespace pitwall {

struct Poll {
    struct Watched {
        JobId job{};
        Ticket ticket;
        std::optional<Duration> cancels;
        bool withdraws = false;
    };

    /// It asks for the nodes and for other people's jobs too.
    bool isWide = false;
    std::vector<Watched> watched;
    /// Submissions that were never answered, and whose runs nobody wants any more. They are only looked for.
    std::vector<RemoteBatch> abandoned;
    /// Runs that have ended here, with their logs.
    std::vector<Ticket> released;
    std::shared_ptr<const CardHolders> holders;
};

struct PollResult {
    Result<ClusterState> state = failure("It has not been asked");
    std::optional<Error> cancelProblem;
    /// Those that still waited there when they were asked back.
    std::set<JobId> withdrawn;
    /// For each abandoned submission, if the cluster answered at all: its ids, or nothing if it is not there.
    std::vector<Result<std::optional<std::vector<std::string>>>> found;
    /// The release was done or refused, and so is not to be tried again.
    bool hasReleased = false;
};

PollResult perform(const Poll& poll, const TargetType& type, ClusterDriver& driver);

} // namespace pitwall
