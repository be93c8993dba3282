// What waits for what.
//
// A job waits here until its parents have succeeded, or until the queue that it is bound for has all that have not.
// It then waits there, and is withdrawn if one of them fails or comes back.

#include "core/scheduler/scheduler.h"

#include <algorithm>

namespace pitwall {

std::vector<Scheduler::TermsId> Scheduler::childrenOf(JobId parent) const {
    std::vector<TermsId> children;
    const auto [first, last] = m_children.equal_range(parent);
    for (auto child = first; child != last; ++child) {
        if (m_batches.contains(child->second))
            children.push_back(child->second);
    }
    return children;
}

bool Scheduler::awaitsElsewhere(const BatchState& child, JobId parent) const {
    const std::string& queue = child.terms.chainingQueue;
    return !queue.empty() && m_entries.contains(parent) && m_entries.at(parent).isHandedOver &&
           batchOf(parent).terms.chainingQueue == queue;
}

void Scheduler::addParents(BatchState& batch, const std::vector<JobId>& parents) {
    for (const JobId parent : parents) {
        if (batch.unmetParents.insert(parent).second)
            m_children.emplace(parent, TermsId{batch.terms.id, batch.terms.revision});
        if (!awaitsElsewhere(batch, parent))
            batch.blockingParents.insert(parent);
    }
}

void Scheduler::unblock(BatchState& batch, JobId parent) {
    if (batch.blockingParents.erase(parent) == 0 || !batch.blockingParents.empty())
        return;
    batch.wasRecalled = false;
    relist(batch);
}

std::optional<JobId> Scheduler::firstAwaited(std::vector<JobId> parents, const std::vector<JobId>& jobs) const {
    std::set<TermsId> visited;
    while (!parents.empty()) {
        const JobId parent = parents.back();
        parents.pop_back();
        if (std::ranges::binary_search(jobs, parent))
            return parent;
        if (m_entries.contains(parent) && visited.insert(m_entries.at(parent).batch).second)
            std::ranges::copy(unmetParents(parent), std::back_inserter(parents));
    }
    return std::nullopt;
}

void Scheduler::on(const JobHandedOver& event, Actions&) {
    if (!isActive(event.job))
        return;
    m_entries.at(event.job).isHandedOver = true;
    for (const TermsId& child : childrenOf(event.job)) {
        if (awaitsElsewhere(m_batches.at(child), event.job))
            unblock(m_batches.at(child), event.job);
    }
}

void Scheduler::recallChildren(JobId parent, Actions& actions) {
    for (const TermsId& child : childrenOf(parent)) {
        BatchState& batch = m_batches.at(child);
        batch.blockingParents.insert(parent);
        if (std::exchange(batch.wasRecalled, true))
            continue;
        for (const JobId member : batch.members) {
            if (isActive(member))
                actions.emplace_back(WithdrawJob{member});
            else if (m_entries.at(member).phase == Phase::Queued)
                leaveLine(member, batch);
        }
    }
}

std::vector<JobId> Scheduler::skipBatch(TermsId id, JobId failedParent, Actions& actions) {
    BatchState& batch = m_batches.at(id);
    std::vector<JobId> skipped;
    if (batch.failedParent)
        return skipped;
    batch.failedParent = failedParent;
    for (const JobId member : std::vector(batch.members.begin(), batch.members.end())) {
        if (isActive(member)) {
            actions.emplace_back(WithdrawJob{member});
        } else {
            forget(skipped.emplace_back(member));
            actions.emplace_back(DropJob{member, failedParent});
        }
    }
    return skipped;
}

void Scheduler::settleChildren(JobId parent, bool succeeded, Actions& actions) {
    // A list in place of recursion, since a chain of dependencies can be as long as the queue.
    for (std::vector<JobId> settled{parent}; !settled.empty();) {
        const JobId ended = settled.back();
        settled.pop_back();
        for (const TermsId& child : childrenOf(ended)) {
            m_batches.at(child).unmetParents.erase(ended);
            if (succeeded)
                unblock(m_batches.at(child), ended);
            else
                std::ranges::copy(skipBatch(child, ended, actions), std::back_inserter(settled));
        }
        m_children.erase(ended);
    }
}

} // namespace pitwall
