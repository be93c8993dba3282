#pragma once

#include "core/targets/slurm/slurm_shell.h"
#include "core/targets/slurm/slurm_text.h"

namespace pitwall {

/// Finds out what became of our runs, from their files and from accounting where Slurm's listing does not settle it.
class RunFollower {
public:
    RunFollower(const Target& target, SlurmShell& shell) : m_target(target), m_shell(shell) {}

    /// A job for each ticket, in their order. `listed` is by Slurm's id.
    std::vector<Job> follow(const std::vector<Ticket>& tickets, const std::map<std::string, SlurmJob>& listed);
    void noteCancelled(const std::vector<Ticket>& tickets);

private:
    /// Each job has its id.
    void askAccounting(const std::vector<Job*>& jobs);

    const Target& m_target;
    SlurmShell& m_shell;
    std::map<std::string, Duration> m_missingSince;
    std::set<std::string> m_cancelled;
};

} // namespace pitwall
