#include "core/targets/slurm/cluster_view.h"

#include "core/base/shell_words.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr Duration restingNodeInterval = std::chrono::minutes(10);
constexpr Duration pauseAfterWideFailure = std::chrono::minutes(10);
/// Each is three requests to the controller, and all its jobs together are one.
constexpr std::size_t mostAskedSingly = 3;

} // namespace

SlurmView::Listing SlurmView::list(const std::string& user, bool wide) {
    Listing listing{listJobs(user, wide)};
    if (wide || steadyClock() > m_nodesExpire) {
        // A site may keep its nodes private, and jobs can be followed without them.
        const bool hadNodes = !m_nodeText.valueOr("").empty();
        m_nodeText = tryCall(
            [this] { return m_shell.output("ask sinfo --noheader --all --Node -O " + shellQuoted(nodeFormat())); });
        if (hadNodes && !m_nodeText)
            throw ErrorException(m_nodeText.error());
        m_nodesExpire = steadyClock() + restingNodeInterval;
    }
    listing.nodes = parseNodes(m_target, m_nodeText.valueOr(""));
    if (!m_nodeText)
        listing.facts["Readings"] = "sinfo gives no nodes: " + m_nodeText.error().message;
    if (m_wideProblem)
        listing.facts["Left out"] = "Other people's jobs: " + m_wideProblem->first;
    learnAllocations(listing);
    placeJobs(listing);
    return listing;
}

std::vector<SlurmJob> SlurmView::askQueue(const std::string& user, bool everyones) {
    auto jobs = parseQueue(
        m_target, m_shell.output(fmt::format("ask squeue --noheader --all --array --states=all {}{}-O {}",
                                             m_isFederated ? "--federation " : "",
                                             everyones ? "" : "--user=\"$(id -u)\" ", shellQuoted(queueFormat()))));
    for (SlurmJob& each : jobs) {
        each.job.own = each.job.billing.owner == user;
        m_isFederated |= each.runsOnSibling;
    }
    return jobs;
}

std::vector<SlurmJob> SlurmView::listJobs(const std::string& user, bool wide) {
    std::optional<Error> wideFailure;
    if (wide && (!m_wideProblem || steadyClock() > m_wideProblem->second)) {
        auto all = tryCall([&] { return askQueue(user, true); });
        if (all) {
            m_wideProblem.reset();
            m_othersJobs.clear();
            std::ranges::copy_if(*all, std::back_inserter(m_othersJobs),
                                 [](const SlurmJob& each) { return !each.job.own; });
            m_othersExpire = steadyClock() + 3 * std::max(m_target.pollInterval, usualPollInterval(m_target.kind));
            return std::move(*all);
        }
        wideFailure = all.error();
    }
    // A listing that is too long for a large site must not keep the user from their own jobs.
    auto jobs = askQueue(user, false);
    if (wideFailure)
        m_wideProblem = {wideFailure->message,
                         steadyClock() + std::min(20 * m_target.pollInterval, pauseAfterWideFailure)};
    if (steadyClock() > m_othersExpire)
        m_othersJobs.clear();
    jobs.insert(jobs.end(), m_othersJobs.begin(), m_othersJobs.end());
    return jobs;
}

/// Which cards a job has is costly to ask, and does not change while it runs.
void SlurmView::learnAllocations(const Listing& listing) {
    const auto hasGpus = [&](const std::string& node) {
        return listing.nodes.devices.contains(node) && !listing.nodes.devices.at(node).empty();
    };
    auto known = std::exchange(m_allocations, {});
    std::vector<const SlurmJob*> unknown;
    std::set<std::string> asked;
    for (const SlurmJob& each : listing.jobs) {
        // A job that has its nodes to itself has their GPUs without asking for them.
        const bool mayHaveGpus = each.job.resources.gpus > 0 || !each.job.own;
        if (!isActive(each.job.state) || !mayHaveGpus || std::ranges::none_of(each.job.progress.nodes, hasGpus) ||
            m_allocations.insert(known.extract({each.number, each.restarts})).inserted)
            continue;
        unknown.push_back(&each);
        asked.insert(split(each.job.idOnTarget.value(), '_').front());
    }
    if (unknown.empty())
        return;
    const std::string ask =
        asked.size() > mostAskedSingly
            ? "scontrol -d -o show job"
            : fmt::format("for id in {}; do scontrol -d -o show job $id; done", fmt::join(asked, " "));
    auto found = parseAllocations(m_target,
                                  m_shell.run(ask + R"( | tr ' ' '\n' | grep -E '^(JobId|Nodes|GRES|GRES_IDX)=')").out);
    const bool wasAnswered = !found.empty();
    for (const SlurmJob* each : unknown) {
        if (wasAnswered || each->job.resources.gpus == 0)
            m_allocations[{each->number, each->restarts}] = std::move(found[each->number]);
    }
}

void SlurmView::placeJobs(Listing& listing) {
    std::map<std::string_view, Device*> byId;
    for (auto& [name, devices] : listing.nodes.devices) {
        for (Device& device : devices)
            byId[device.id] = &device;
    }
    for (SlurmJob& each : listing.jobs) {
        const auto allocation = m_allocations.find({each.number, each.restarts});
        if (allocation == m_allocations.end())
            continue;
        each.job.progress.devices = allocation->second;
        for (const std::string& id : allocation->second) {
            Device* device = byId[id];
            if (!device)
                continue;
            device->jobs.push_back(each.job.id);
            device->heldUnseen = false;
            if (listing.nodes.busy.contains(id)) {
                device->unavailableReason.reset();
                device->schedulable = true;
            }
        }
    }
}

} // namespace pitwall
