#include "core/targets/slurm/run_follower.h"

#include "core/base/shell_words.h"
#include "core/targets/slurm/slurm_text.h"

#include <algorithm>

namespace pitwall {
namespace {

// A shared file system can take a minute to show a file that another machine wrote.
constexpr Duration patienceForFiles = std::chrono::seconds(90);

void takeStatusFile(Job& job, const std::vector<std::string>& words, bool overdue) {
    const auto number = [&](std::size_t index) {
        return index < words.size() ? parseInteger(words[index]) : std::nullopt;
    };
    JobProgress& progress = job.progress;
    if (number(1) && number(2) && number(3)) {
        const bool stopped = words.back() == "stopped";
        job.state = number(1) == 0 && !stopped ? JobState::Succeeded : JobState::Failed;
        progress = {.startedAt = TimePoint(std::chrono::seconds(*number(2))),
                    .finishedAt = TimePoint(std::chrono::seconds(*number(3))),
                    .exitCode = static_cast<int>(*number(1))};
        if (stopped) {
            progress.causeKind = CauseKind::Signal;
            progress.cause = "Slurm stopped it, and no longer knows why.";
        }
    } else if (overdue) {
        job.state = JobState::Lost;
        progress.causeKind = CauseKind::Lost;
        progress.cause = "Slurm no longer knows it, and it left no exit status.";
    } else {
        job.progress.warning = "Slurm does not list it just now.";
    }
}

} // namespace

/// What the files of runs say, for those that Slurm does not list, or lists as ended.
std::vector<Job> RunFollower::follow(const std::vector<Ticket>& tickets, const std::map<std::string, Job>& listed) {
    std::vector<Job> jobs;
    std::vector<std::size_t> doubtful;
    std::string script = "cd \"$runs\" 2>/dev/null\n";
    for (const Ticket& ticket : tickets) {
        const auto found = listed.find(ticket.id);
        jobs.push_back(found == listed.end() ? remoteJob(m_target, ticket.id, JobState::Unknown) : found->second);
        if (found == listed.end() || jobs.back().state == JobState::Succeeded) {
            doubtful.push_back(jobs.size() - 1);
            script += fmt::format("echo \"=$(readlink {0}/{1}.claim) $(cat {0}/{1}.status 2>/dev/null)\"\n",
                                  ticket.token, ticket.index);
        }
    }
    const auto lines = doubtful.empty() ? std::vector<std::string>() : linesOf(m_shell.output(script));
    if (lines.size() != doubtful.size())
        failWith("Slurm's answer was not whole");

    const auto missedBefore = std::exchange(m_missingSince, {});
    const auto cancelled = std::exchange(m_cancelled, {});
    for (const Ticket& ticket : tickets) {
        if (cancelled.contains(ticket.id))
            m_cancelled.insert(ticket.id);
    }
    std::vector<Job*> forgotten;
    for (std::size_t index = 0; index < doubtful.size(); ++index) {
        const Ticket& ticket = tickets[doubtful[index]];
        Job& job = jobs[doubtful[index]];
        const auto words = split(lines[index].substr(1), ' ');
        if (const std::string claimant = idOfRun(words[0], ticket.id.find('_') != std::string::npos, ticket.index);
            parseInteger(words[0]) && claimant != ticket.id) {
            job = remoteJob(m_target, claimant, JobState::Unknown);
        } else if (job.state == JobState::Unknown && words[0].empty() && cancelled.contains(ticket.id)) {
            // A task of an array that is cancelled while it waits leaves no trace.
            job.state = JobState::Killed;
        } else if (job.state == JobState::Unknown) {
            const Duration since = m_missingSince[ticket.id] =
                missedBefore.contains(ticket.id) ? missedBefore.at(ticket.id) : steadyClock();
            takeStatusFile(job, words, steadyClock() - since > patienceForFiles);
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
    std::vector<std::string> ids;
    for (const Job* job : jobs) {
        if (job->state != JobState::Succeeded)
            ids.push_back(job->idOnTarget.value());
    }
    if (ids.empty())
        return;
    const std::string options = "--noheader --parsable2 -o jobid,state,exitcode -j " + shellQuoted(join(ids, ","));
    for (const std::string& line :
         linesOf(m_shell.run(fmt::format("sacct --allocations {0} || sacct --completion {0}", options)).out)) {
        const auto fields = split(line, '|');
        const auto job =
            std::ranges::find_if(jobs, [&](const Job* each) { return each->idOnTarget == fields.front(); });
        if (fields.size() < 3 || job == jobs.end())
            continue;

        Job accounted = remoteJob(m_target, fields.front(), JobState::Unknown);
        accounted.progress = {.startedAt = (*job)->progress.startedAt, .finishedAt = (*job)->progress.finishedAt};
        takeSlurmState(accounted, fields[1], "", fields[2]);
        if (isFinished(accounted.state) || (accounted.state != JobState::Unknown && (*job)->state == JobState::Lost))
            **job = std::move(accounted);
    }
}

} // namespace pitwall
