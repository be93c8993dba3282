#include "core/targets/cluster/poll.h"

#include "core/system/log.h"

namespace pitwall {
namespace {

/// What the poll has shown to be finished is left alone, as cancelling it could destroy its result.
void stopRuns(const Poll& poll, const TargetType& type, ClusterDriver& driver, PollResult& result) {
    if (!result.state && type.cancelErases)
        throw ErrorException(result.state.error());
    std::map<Duration, std::vector<Ticket>> byGrace;
    std::vector<Ticket> withdrawn;
    for (std::size_t index = 0; index < poll.watched.size(); ++index) {
        const Poll::Watched& run = poll.watched[index];
        const JobState state = result.state ? result.state->ours.at(index).state : JobState::Unknown;
        if (run.cancels && !isFinished(state)) {
            byGrace[*run.cancels].push_back(run.ticket);
        } else if (run.withdraws && isWaiting(state)) {
            withdrawn.push_back(run.ticket);
            result.withdrawn.insert(run.job);
        }
    }
    for (const auto& [grace, tickets] : byGrace)
        driver.cancel(tickets, grace);
    if (!withdrawn.empty())
        driver.withdraw(withdrawn);
}

} // namespace

PollResult perform(const Poll& poll, const TargetType& type, ClusterDriver& driver) {
    std::vector<Ticket> tickets;
    std::ranges::transform(poll.watched, std::back_inserter(tickets), &Poll::Watched::ticket);
    if (poll.holders)
        driver.placeBy(*poll.holders);
    PollResult result{guarded("polling a cluster", [&] { return driver.poll(tickets, poll.isWide); })};
    if (const Status stopped = guarded("cancelling jobs", [&] { stopRuns(poll, type, driver, result); }); !stopped)
        result.cancelProblem = stopped.error();
    if (!result.state)
        return result;

    for (const RemoteBatch& batch : poll.abandoned)
        result.found.push_back(tryCall([&] { return driver.find(batch); }));
    if (!poll.released.empty()) {
        const Status released = guarded("releasing finished jobs", [&] { driver.release(poll.released); });
        result.hasReleased = released || released.error().kind == ErrorKind::BadInput;
    }
    return result;
}

} // namespace pitwall
