#include "core/queue/reruns.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {

bool Reruns::hasFailed(JobId job) const {
    return isUnsuccessful(m_journal.stateOf(job).value_or(JobState::Succeeded));
}

JobId Reruns::latestRerunOf(JobId job) {
    for (auto next = m_store.rerunOf(job); next && m_journal.stateOf(next->job); next = m_store.rerunOf(job))
        job = next->job;
    return job;
}

std::vector<BatchPlan> Reruns::draft(const RerunRequest& request) {
    std::set<std::optional<BatchId>> namedSweeps;
    for (const std::string& id : request.ids)
        namedSweeps.insert(parseBatchId(id));

    std::vector<BatchPlan> plans;
    std::shared_ptr<const Batch> original;
    for (const JobId id : m_queue.resolve(request.ids)) {
        const JobState state = m_journal.stateOf(id).value();
        if (request.failedOnly && state != JobState::Failed && state != JobState::Lost && state != JobState::Skipped)
            continue;
        const JobRecord job = m_store.job(id).value();
        // A sweep that is repeated whole becomes one new sweep, whatever reruns have joined it.
        const bool isWhole = !request.failedOnly && job.batch->sweep() && namedSweeps.contains(job.batch->sweep());
        const auto findWhole = [&] { return std::ranges::find(plans, job.batch->sweep(), &BatchPlan::repeatedBatch); };
        if (job.terms() != std::exchange(original, job.terms()) && (!isWhole || findWhole() == plans.end())) {
            requireReadable(*original);
            if (original->spec.terminal)
                throw ErrorException(badInput(fmt::format("job {} was a shell; open a new one", toString(id))));
            JobSpec spec = isWhole && !original->joins ? m_store.specOf(original->id) : original->spec;
            spec.held = false;
            spec.beginsAt.reset();
            // One that has been cleared had finished, and a rerun waits for no such parent.
            std::erase_if(spec.after, [&](const std::string& parent) {
                return !tryCall([&] { return m_queue.resolve({parent}); });
            });
            if (request.currentCode)
                spec.snapshot.reset();
            if (request.gpuMemoryBytes)
                spec.resources.gpuMemoryBytes = request.gpuMemoryBytes;
            plans.push_back({.batch = {.spec = std::move(spec),
                                       .family = original->family,
                                       .joins = isWhole ? std::nullopt : original->sweep()},
                             .submitter = std::make_shared<const Submitter>(m_store.submitter(original->submitterId)),
                             .repeatedBatch = isWhole ? original->sweep() : original->id,
                             .keepsTargets = true});
        }
        BatchPlan& plan = isWhole ? *findWhole() : plans.back();
        plan.jobs.push_back({.position = job.position, .workload = job.workload});
        plan.repeatedJobs.push_back(id);
        plan.batch.jobCount = std::ssize(plan.jobs);
    }
    return plans;
}

void Reruns::prepare(BatchPlan& plan, const Successors& successors) {
    if (!std::ranges::all_of(plan.repeatedJobs, [this](JobId job) {
            return hasFailed(job) && !m_store.rerunOf(job).value_or(Rerun()).replaces;
        }))
        plan.batch.joins.reset();

    Selection kept;
    std::optional<JobId> forgotten;
    for (const std::string& parent : plan.batch.spec.after) {
        const auto repeated = successors.find(parent);
        Selection awaited;
        bool isAsItWas = repeated == successors.end();
        for (const JobId job : m_queue.resolve({parent})) {
            const auto successor = successors.find(toString(job));
            if (successor != successors.end() && repeated != successors.end())
                continue;
            JobId latest = successor != successors.end() ? parseJobId(successor->second).value() : job;
            JobState state = m_journal.stateOf(latest).value();
            state = m_queue.endedAsMeant(latest) ? JobState::Succeeded : state;
            isAsItWas &= latest == job && !isUnsuccessful(state);
            if (isUnsuccessful(state))
                state = m_journal.stateOf(latest = latestRerunOf(job)).value();
            if (!isFinished(state))
                awaited.push_back(toString(latest));
            else if (isUnsuccessful(state))
                forgotten = latest;
        }
        if (repeated != successors.end())
            awaited.insert(awaited.begin(), repeated->second);
        if (isAsItWas && !awaited.empty())
            awaited = {parent};
        std::ranges::move(awaited, std::back_inserter(kept));
    }
    plan.batch.spec.after = std::move(kept);
    if (forgotten)
        plan.warnings.push_back(fmt::format("The rerun does not wait for job {}, which it came after and which did not "
                                            "succeed. To keep the order, rerun that one first.",
                                            toString(*forgotten)));
}

void Reruns::record(const BatchPlan& plan, const Batch& stored, Successors& successors) {
    if (!stored.joins)
        successors[toString(plan.repeatedBatch.value())] = toString(stored.id);
    for (std::size_t index = 0; index < plan.repeatedJobs.size(); ++index) {
        const JobId original = plan.repeatedJobs[index];
        successors[toString(original)] = toString(plan.jobs[index].id);
        if (hasFailed(original))
            m_store.saveRerun(original, {plan.jobs[index].id, stored.joins.has_value()});
    }
}

} // namespace pitwall
