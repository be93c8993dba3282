#pragma once

#include "core/targets/slurm/node_text.h"
#include "core/targets/slurm/slurm_shell.h"

namespace pitwall {

/// Slurm's jobs and nodes, with each job on its GPUs. What is costly to the controller is kept between polls.
class SlurmView {
public:
    struct Listing {
        std::vector<SlurmJob> jobs;
        SlurmNodes nodes;
        /// What could not be listed.
        std::map<std::string, std::string> facts;
    };

    SlurmView(const Target& target, SlurmShell& shell) : m_target(target), m_shell(shell) {}

    Listing list(const std::string& user, bool wide);

private:
    std::vector<SlurmJob> askQueue(const std::string& user, bool everyones);
    std::vector<SlurmJob> listJobs(const std::string& user, bool wide);
    void learnAllocations(const Listing& listing);
    void placeJobs(Listing& listing);

    const Target& m_target;
    SlurmShell& m_shell;
    bool m_isFederated = false;
    std::vector<SlurmJob> m_othersJobs;
    Duration m_othersExpire{};
    /// Why everyone's jobs could not be listed, and when to try again.
    std::optional<std::pair<std::string, Duration>> m_wideProblem;
    Result<std::string> m_nodeText = std::string();
    Duration m_nodesExpire{};
    /// The ids of each running job's devices, by its number and count of restarts.
    std::map<std::pair<std::string, int>, std::vector<std::string>> m_allocations;
};

} // namespace pitwall
