#include "core/targets/cluster/poll.h"

#include "core/protocol/cluster_messages.h"
#include "core/system/file.h"

#include <fcntl.h>

namespace pitwall {
namespace {

constexpr int blocksAtATime = 8;
constexpr Bytes tailBytes = 512;
constexpr Duration longWait = std::chrono::seconds(10);
constexpr Bytes longestCopy = gibibyte;
// A thousand runs that end together must not keep a kill waiting.
constexpr Duration timeForLogs = std::chrono::seconds(3);

/// What the survey has shown to be finished is left alone, as cancelling it could destroy its result.
void stopRuns(const Poll& round, ClusterDriver& cluster, PollResult& result) {
    if (!result.survey && cluster.cancelErases())
        throw ErrorException(result.survey.error());
    std::map<Duration, std::vector<Ticket>> byGrace;
    std::vector<Ticket> withdrawn;
    const Duration deadline = steadyClock() + timeForLogs;
    for (std::size_t index = 0; index < round.watched.size(); ++index) {
        const Poll::Watched& run = round.watched[index];
        const JobState state = result.survey ? result.survey->ours.at(index).state : JobState::Unknown;
        if (run.cancels && !isFinished(state)) {
            byGrace[*run.cancels].push_back(run.log.ticket);
            // A pod takes its log with it.
            if ((state == JobState::Running || state == JobState::Stopping) && steadyClock() < deadline)
                (void)tryCall([&] { return copyLog(cluster, run.log); });
        } else if (run.withdraws && isWaiting(state)) {
            withdrawn.push_back(run.log.ticket);
            result.withdrawn.insert(run.job);
        }
    }
    for (const auto& [grace, tickets] : byGrace)
        cluster.cancel(tickets, grace);
    if (!withdrawn.empty())
        cluster.withdraw(withdrawn);
}

std::optional<std::vector<std::string>> offer(const Poll::Offer& offer, ClusterDriver& cluster) {
    if (offer.abandoned)
        return cluster.find(offer.submission);
    auto ids = tryCall([&] { return cluster.submit(offer.submission); });
    // What is refused now may have been taken on an earlier try.
    auto earlier = !ids && ids.error().kind == ErrorKind::BadInput ? cluster.find(offer.submission) : std::nullopt;
    return earlier ? earlier : std::move(ids).orThrow();
}

} // namespace

bool copyLog(ClusterDriver& cluster, const LogCopy& copy) {
    const Fd file = openFile(copy.path, O_RDWR | O_CREAT | O_APPEND);
    const auto append = [&](std::string_view bytes) {
        if (!file || !writeAll(file.get(), bytes))
            throw ErrorException(systemFailure("Cannot write " + copy.path));
    };
    append(fileSize(file.get()) < copy.start ? copy.heading : "");

    for (int block = 0; block < blocksAtATime; ++block) {
        const Bytes size = fileSize(file.get());
        const Bytes copied = std::max<Bytes>(0, size - copy.start);
        if (copied >= longestCopy)
            return true;
        const Bytes tail = std::min(copied, tailBytes);
        const std::string more = cluster.readLog(copy.ticket, {copied, readAt(file.get(), size - tail, tail)});
        append(more);
        if (copied + std::ssize(more) >= longestCopy)
            append("\n--- Pitwall copies only the first 1 GiB of a log. The rest is on the cluster. ---\n");
        if (std::ssize(more) < ReadLogRequest::mostBytes)
            return true;
    }
    return false;
}

PollResult perform(const Poll& round, ClusterDriver& cluster) {
    PollResult result;
    std::vector<Ticket> tickets;
    for (const Poll::Watched& run : round.watched)
        tickets.push_back(run.log.ticket);
    result.survey = tryCall([&] { return cluster.survey(tickets); });
    if (const Status stopped = tryCall([&] { return stopRuns(round, cluster, result), Done{}; }); !stopped)
        result.cancelProblem = stopped.error();

    // One long wait for a cluster that does not answer is enough, but one that it turns away must not block the rest.
    auto silence = result.survey ? std::nullopt : std::optional(failure(result.survey.error().message));
    for (const Poll::Offer& each : round.offers) {
        const Duration began = steadyClock();
        const auto& answer =
            result.answers.emplace_back(silence ? *silence : tryCall([&] { return offer(each, cluster); }));
        if (!answer && steadyClock() - began > longWait)
            silence = failure(answer.error().message);
    }

    const Duration deadline = steadyClock() + timeForLogs;
    for (std::size_t index = 0; result.survey && index < tickets.size(); ++index) {
        const Poll::Watched& run = round.watched[index];
        const Job& job = result.survey->ours.at(index);
        const bool neverRan = !run.hasStarted && !job.progress.startedAt && job.state == JobState::Killed;
        if (isFinished(job.state))
            result.logs.emplace(run.job, neverRan ? true
                                         : steadyClock() > deadline
                                             ? false
                                             : tryCall([&] { return copyLog(cluster, run.log); }));
    }
    return result;
}

} // namespace pitwall
