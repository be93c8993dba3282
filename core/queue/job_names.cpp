// The part of JobQueue that finds the jobs which users name.

#include "core/queue/job_queue.h"

#include "core/client/client.h"

namespace pitwall {

bool JobQueue::isOwnId(const std::string& id) const {
    // The id of a job that has been cleared must not come to mean another job.
    const auto job = parseJobId(id);
    return parseBatchId(id) || (job && !isForeign(*job) && (m_journal.live(*job) || *job <= m_store.lastJobId()));
}

std::vector<JobId> JobQueue::jobsCalled(const std::string& id) const {
    if (isOwnId(id))
        return {};
    const auto colon = id.find(':');
    const auto target = colon == std::string::npos ? std::nullopt : std::optional(id.substr(0, colon));
    const std::string name = id.substr(colon + 1);

    std::map<std::string, std::vector<JobId>> byTarget;
    for (const Job* job : m_backends.foreignJobsCalled(name, target))
        byTarget[job->target].push_back(job->id);
    // A cluster gives an id out again after a while, and it then means the latest job.
    std::map<std::string, BatchId> latest;
    for (const JobId job : m_store.jobsCalled(name)) {
        const auto batch = m_store.job(job).value().batch;
        const std::string place = batch->spec.targetName();
        if (target.value_or(place) == place && (latest.contains(place) || !byTarget.contains(place)) &&
            latest.try_emplace(place, batch->id).first->second == batch->id)
            byTarget[place].push_back(job);
    }
    if (byTarget.size() > 1)
        throw ErrorException(
            badInput(fmt::format("both {0} and {1} have a job '{2}'; write {0}:{2} or {1}:{2}", byTarget.begin()->first,
                                 byTarget.rbegin()->first, abbreviated(name, 40))));
    return byTarget.empty() ? std::vector<JobId>() : byTarget.begin()->second;
}

Selection JobQueue::inOwnIds(const Selection& ids) const {
    Selection own;
    for (const std::string& id : ids)
        std::ranges::copy(isOwnId(id) ? Selection{id} : selectionOf(resolve({id})), std::back_inserter(own));
    return own;
}

std::vector<JobId> JobQueue::resolve(const Selection& ids, bool foreignToo) const {
    std::vector<JobId> jobs;
    for (const std::string& id : ids) {
        const std::size_t before = jobs.size();
        if (const auto job = parseJobId(id); job && stateOf(*job))
            jobs.push_back(*job);
        else if (const auto sweep = parseBatchId(id))
            std::ranges::copy(m_store.runsOf(*sweep), std::back_inserter(jobs));
        else
            std::ranges::copy(jobsCalled(id), std::back_inserter(jobs));
        if (jobs.size() == before)
            throw ErrorException(
                badInput(fmt::format("there is no job or sweep with the id '{}'", abbreviated(id, 40))));
        if (!foreignToo && isForeign(jobs.back()))
            throw ErrorException(badInput(
                fmt::format("job {} was started elsewhere, so it can only be shown, watched, awaited and killed", id)));
    }
    std::ranges::sort(jobs);
    jobs.erase(std::unique(jobs.begin(), jobs.end()), jobs.end());
    return jobs;
}

} // namespace pitwall
