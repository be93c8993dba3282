#include "core/targets/slurm/run_follower.h"

#include "core/base/shell_words.h"
#include "core/targets/slurm/batch_script.h"
#include "core/targets/slurm/run_record.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace pitwall {
namespace {

// A shared file system can take a minute to show a file that another machine wrote.
constexpr Duration patienceForFiles = std::chrono::seconds(90);

void noteAbsence(Job& job, Duration missingFor) {
    if (missingFor <= patienceForFiles) {
        job.progress.warning = "Slurm does not list it just now.";
        return;
    }
    job.state = JobState::Lost;
    job.progress = {.cause = "Slurm no longer knows it, and it left no exit status.", .causeKind = CauseKind::Lost};
}

} // namespace

std::vector<Job> RunFollower::follow(const std::vector<Ticket>& tickets,
                                     const std::map<std::string, SlurmJob>& listed) {
    std::vector<Job> jobs;
    std::vector<std::size_t> doubtful;
    std::string script;
    const auto cancelled = std::exchange(m_cancelled, {});
    for (const Ticket& ticket : tickets) {
        const auto found = listed.find(ticket.id);
        jobs.push_back(found == listed.end() ? remoteJob(m_target, ticket.id, JobState::Unknown) : found->second.job);
        if (cancelled.contains(ticket.id))
            m_cancelled.insert(ticket.id);
        if (found == listed.end() || isFinished(jobs.back().state) || found->second.restarts > 0) {
            doubtful.push_back(jobs.size() - 1);
            script +=
                RunRecord::command(fmt::format("{}/{}", folderWord(ticket.token, ticket.logDirectory), ticket.index)) +
                '\n';
        }
    }
    const auto lines = doubtful.empty() ? std::vector<std::string>() : linesOf(m_shell.plain().output(script));
    if (lines.size() != doubtful.size())
        failWith("Slurm's answer was not whole");

    const auto missedBefore = std::exchange(m_missingSince, {});
    std::vector<Job*> forgotten;
    for (std::size_t index = 0; index < doubtful.size(); ++index) {
        const Ticket& ticket = tickets[doubtful[index]];
        Job& job = jobs[doubtful[index]];
        const RunRecord record(lines[index]);
        const auto found = listed.find(ticket.id);
        const bool isUnheardOf = found == listed.end() && record.claimant().empty();
        if (const std::string claimant = idOfRun(record.claimant(), mentions(ticket.id, "_"), ticket.index);
            parseInteger(record.claimant()) && claimant != ticket.id) {
            job = remoteJob(m_target, claimant, JobState::Unknown);
        } else if (isUnheardOf && cancelled.contains(ticket.id)) {
            // A task of an array that is cancelled while it waits leaves no trace.
            job.state = JobState::Killed;
        } else if (record.wasSkipped() || (isUnheardOf && ticket.chained) ||
                   (found != listed.end() && found->second.lostItsParent && ticket.chained)) {
            job = remoteJob(m_target, ticket.id, JobState::Skipped);
        } else if (found != listed.end()) {
            record.complete(job, found->second.restarts);
        } else {
            if (!record.settle(job)) {
                const auto before = missedBefore.find(ticket.id);
                m_missingSince[ticket.id] = before == missedBefore.end() ? steadyClock() : before->second;
                noteAbsence(job, steadyClock() - m_missingSince[ticket.id]);
            }
            record.complete(job, std::nullopt);
            // A pre-emption that reached only its steps leaves the files of a success.
            if (job.progress.causeKind != CauseKind::Preempted)
                forgotten.push_back(&job);
        }
    }
    askAccounting(forgotten);
    return jobs;
}

void RunFollower::noteCancelled(const std::vector<Ticket>& tickets) {
    for (const Ticket& ticket : tickets)
        m_cancelled.insert(ticket.id);
}

/// With no accounting, a file of completed jobs may still have them.
void RunFollower::askAccounting(const std::vector<Job*>& jobs) {
    std::map<std::string, Job*> byId;
    std::set<std::string> numbers;
    for (Job* job : jobs) {
        byId[job->idOnTarget.value()] = job;
        numbers.insert(split(*job->idOnTarget, '_').front());
    }
    if (numbers.empty())
        return;
    const std::string options =
        "--noheader --parsable2 -o jobid,state,exitcode -j " + shellQuoted(fmt::format("{}", fmt::join(numbers, ",")));
    // sacct would cut a long list of tasks short.
    for (const std::string& line : linesOf(
             m_shell.run(fmt::format("SLURM_BITSTR_LEN=0 sacct --allocations {0} || sacct --completion {0}", options))
                 .out)) {
        const auto fields = split(line, '|');
        for (const std::string& id : fields.size() < 3 ? std::vector<std::string>() : expandTaskIds(fields.front())) {
            if (!byId.contains(id))
                continue;
            Job& job = *byId.at(id);
            Job accounted = job;
            const JobProgress& known = job.progress;
            accounted.progress = {.attempt = known.attempt,
                                  .startedAt = known.startedAt,
                                  .finishedAt = known.finishedAt,
                                  .nodes = known.nodes};
            takeSlurmState(accounted, fields[1], "", fields[2]);
            if (isFinished(accounted.state) || (accounted.state != JobState::Unknown && job.state == JobState::Lost))
                job = std::move(accounted);
        }
    }
}

} // namespace pitwall
