// The part of RemoteJobs that decides what goes to the cluster next, and takes in its answer.

#include "core/logs/log_notes.h"
#include "core/model/script_request.h"
#include "core/model/sweep.h"
#include "core/system/file.h"
#include "core/system/identity.h"
#include "core/targets/cluster/remote_jobs.h"
#include "core/targets/cluster/room_plan.h"
#include "core/targets/cluster/tool.h"

#include <fcntl.h>
#include <numeric>

namespace pitwall {
namespace {

/// A job with more waits here until the rest have succeeded.
constexpr std::size_t mostParentsAwaitedThere = 2000;

/// Jobs that differ in these may count against different limits.
std::string limitKeyOf(const ClusterOptions& options) {
    return join({options.partition.value_or(""), options.account.value_or(""), options.qos.value_or(""),
                 options.nameSpace.value_or("")},
                " ");
}

} // namespace

std::vector<Offer> RemoteJobs::unansweredOffers() const {
    std::vector<Offer> offers;
    std::map<std::string, std::size_t> places;
    for (const auto& [job, watch] : m_jobs) {
        const auto& handover = handoverOf(job);
        if (!handover || handover->id)
            continue;
        const std::size_t place = places.try_emplace(handover->token, offers.size()).first->second;
        (place == offers.size() ? offers.emplace_back(Offer{{}, handover->token}) : offers[place]).jobs.push_back(job);
    }
    return offers;
}

int RemoteJobs::countHeld(const std::string& limitKey) const {
    return static_cast<int>(std::ranges::count_if(m_jobs, [&](const auto& entry) {
        const auto& handover = handoverOf(entry.first);
        return handover && handover->id && !entry.second.outcome && limitKeyOf(specOf(entry.first).cluster) == limitKey;
    }));
}

std::vector<Offer> RemoteJobs::offers() {
    RoomPlan room(m_site);
    // The next piece of a capped sweep must know of the last, or where the cap is for each piece, wait for its end.
    std::set<BatchId> underWay;
    std::map<BatchId, int> runsThere;
    for (const auto& [job, watch] : m_jobs) {
        const auto& handover = handoverOf(job);
        if (handover && !watch.outcome && isWaiting(m_journal.live(job)->state))
            room.reserve(specOf(job));
        if (handover && !watch.outcome)
            ++runsThere[m_journal.live(job)->batch->id];
        if (handover && (!handover->id || m_type.capsEachSubmission))
            underWay.insert(m_journal.live(job)->batch->id);
    }

    std::vector<Offer> offers = unansweredOffers();
    std::map<std::tuple<const Batch*, int, int>, std::size_t> places;
    std::map<std::string, int> allowed;
    std::map<const Batch*, bool> mayFollowParents;
    for (auto& [job, watch] : m_jobs) {
        if (handoverOf(job))
            continue;
        const JobRecord& record = *m_journal.live(job);
        const BatchId batch = record.batch->id;
        if (!mayFollowParents.contains(record.batch.get()))
            mayFollowParents[record.batch.get()] = m_sink.unmetParents(job).size() <= mostParentsAwaitedThere;
        const std::string limitKey = limitKeyOf(specOf(job).cluster);
        if (!allowed.contains(limitKey))
            allowed[limitKey] = m_limits[limitKey].room(countHeld(limitKey), steadyClock());
        const JobProgress& progress = record.detail().progress;
        const std::tuple key(record.batch.get(), progress.attempt, progress.preemptions);
        const bool opensPiece =
            !places.contains(key) || std::ssize(offers[places[key]].jobs) >= m_site.mostRunsInSubmission;

        const int cap = capOf(*record.batch);
        std::optional<std::string> reason;
        if (!mayFollowParents[record.batch.get()])
            reason = "It waits for the jobs that it comes after.";
        else if (opensPiece && underWay.contains(batch) && cap > 0)
            reason = "It goes over after the earlier runs of its sweep.";
        // Small pieces that waited for each other there would run one at a time.
        else if (cap > 0 && m_limits[limitKey].wasReached() && runsThere[batch] >= cap)
            reason = fmt::format("The sweep runs {} at a time.", cap);
        else if (allowed[limitKey] == 0)
            reason = fmt::format("{} takes no more jobs for now, so it waits here. {}", targetName(), m_lastRefusal);
        else if (!room.admit(specOf(job)))
            reason = fmt::format("It waits here until {} has the resources that it asks for.", targetName());
        if (reason && reason != watch.waitingReason)
            m_journal.announce(job);
        if (reason) {
            watch.waitingReason = std::move(reason);
            continue;
        }
        if (opensPiece) {
            places[key] = offers.size();
            offers.push_back({.batch = record.batch});
        }
        offers[places[key]].jobs.push_back(job);
        underWay.insert(batch);
        ++runsThere[batch];
        --allowed[limitKey];
    }
    return offers;
}

bool RemoteJobs::narrow(Offer& offer) const {
    std::erase_if(offer.jobs, [&](JobId job) {
        if (!m_jobs.contains(job))
            return true;
        const auto& handover = handoverOf(job);
        return handover ? handover->id || handover->token != offer.token
                        : !offer.token.empty() || m_journal.live(job)->batch != offer.batch;
    });
    return !offer.jobs.empty() && !isAbandoned(offer);
}

bool RemoteJobs::isAbandoned(const Offer& offer) const {
    return !offer.token.empty() && std::ranges::all_of(offer.jobs, [this](JobId job) {
        return handoverOf(job)->killGrace || handoverOf(job)->withdraws;
    });
}

/// A script's tasks keep their own numbers where they can, as the script may name itself to Slurm by them.
std::vector<int> RemoteJobs::indicesFor(const Offer& offer) const {
    std::vector<int> indices;
    const JobSpec& spec = specOf(offer.jobs.front());
    for (const JobId job : spec.script ? offer.jobs : std::vector<JobId>()) {
        Bindings bindings = SweepPoint(spec, m_journal.live(job)->position).bindings();
        const auto task = parseInteger(bindings[std::string(arrayTaskParameter)]);
        if (task > (indices.empty() ? -1 : indices.back()) && task < m_site.arraySize)
            indices.push_back(static_cast<int>(*task));
    }
    if (indices.size() < offer.jobs.size()) {
        indices.resize(offer.jobs.size());
        std::iota(indices.begin(), indices.end(), 0);
    }
    return indices;
}

void RemoteJobs::seal(Offer& offer) {
    offer.token = m_context.origin() + '-' + randomToken().substr(0, 12);
    const bool chained = !m_sink.unmetParents(offer.jobs.front()).empty();
    const auto logDirectory = specOf(offer.jobs.front()).cluster.over(m_context.target.defaults).logDirectory;
    const auto indices = indicesFor(offer);
    for (auto index = indices.begin(); const JobId job : offer.jobs) {
        const JobProgress& last = m_journal.live(job)->detail().progress;
        const Bytes logStart = std::max<Bytes>(0, fileSize(openFile(m_context.paths.jobLog(job), O_RDONLY).get())) +
                               std::ssize(attemptHeading(last.attempt));
        JobDetail sealed = m_journal.live(job)->detail().forStart();
        sealed.handover = Handover{.token = offer.token,
                                   .index = *index++,
                                   .logStart = logStart,
                                   .chained = chained,
                                   .logDirectory = logDirectory};
        m_journal.edit(job) = std::move(sealed);
    }
}

std::shared_ptr<const Batch> RemoteJobs::storedBatchOf(const Offer& offer) const {
    return m_journal.live(offer.jobs.front())->batch;
}

RemoteBatch RemoteJobs::batchOf(const Offer& offer) const {
    const Batch& batch = *storedBatchOf(offer);
    const JobDetail& first = m_journal.live(offer.jobs.front())->detail();
    RemoteBatch remote{
        .token = offer.token,
        .spec = specOn(m_type, m_context.target, batch.spec, m_store.submitter(batch.submitterId).environment, m_site),
        .cap = capOf(batch),
        .retries = autonomyFor(m_type, batch.spec).retries
                       ? std::max(0, batch.spec.retries - (first.progress.attempt - 1 - first.progress.preemptions))
                       : 0,
        .sweep = m_context.origin() + '-' + toString(batch.id),
        .toFront = batch.frontAt && !batch.unplaced};
    remote.spec.cluster.logDirectory = first.handover->logDirectory;
    for (const JobId job : offer.jobs) {
        const JobRecord& record = *m_journal.live(job);
        remote.runs.push_back({job, record.detail().progress.attempt, record.position, handoverOf(job)->index});
    }
    return remote;
}

RemoteBatch RemoteJobs::submissionOf(const Offer& offer) const {
    RemoteBatch remote = batchOf(offer);
    for (const JobId parent : m_sink.unmetParents(offer.jobs.front())) {
        if (!m_jobs.contains(parent) || !handoverOf(parent) || !handoverOf(parent)->id)
            failWith(fmt::format("Job {}, which it comes after, is not there yet.", toString(parent)));
        remote.parents.push_back(ticketOf(*handoverOf(parent)));
    }
    for (const auto& [job, watch] : m_jobs) {
        const auto& handover = handoverOf(job);
        if (remote.cap > 0 && handover && handover->id && !watch.outcome &&
            m_journal.live(job)->batch->id == storedBatchOf(offer)->id)
            remote.earlierRuns.push_back(ticketOf(*handover));
    }
    if (std::cmp_less_equal(remote.earlierRuns.size() + remote.runs.size(), remote.cap))
        remote.earlierRuns.clear();
    return remote;
}

void RemoteJobs::takeAnswer(const Offer& offer, const Result<Receipt>& answer) {
    const bool wasTaken = answer && answer->ids.size() == offer.jobs.size();
    const bool wasRefused = !answer && answer.error().kind == ErrorKind::BadInput;
    std::optional<std::string> limitKey;
    for (std::size_t index = 0; index < offer.jobs.size(); ++index) {
        const JobId job = offer.jobs[index];
        // The failure of one run can halt its sweep, and so take back the next.
        if (!m_jobs.contains(job))
            continue;
        limitKey = limitKeyOf(specOf(job).cluster);
        if (wasTaken && !answer->ids[index].empty()) {
            m_journal.edit(job).handover->id = answer->ids[index];
            m_jobs.at(job) = {.waitingReason = "It has just been handed to " + targetName() + '.'};
            announceHandover(job);
        } else if (wasTaken && answer->isFull) {
            unseal(job);
        } else if (wasTaken || wasRefused) {
            conclude(job,
                     {.state = JobState::Failed,
                      .progress = {.cause = "Cannot start: " + (wasRefused ? answer.error().message : answer->refusal),
                                   .causeKind = CauseKind::CannotStart}});
        } else {
            m_jobs.at(job).waitingReason =
                "It will be offered again, and cannot be queued twice. " + (answer ? "" : answer.error().message);
            m_journal.announce(job);
        }
    }
    if (!wasTaken || !limitKey)
        return;
    const int held = countHeld(*limitKey);
    const auto refused = static_cast<int>(std::ranges::count(answer->ids, ""));
    m_limits[*limitKey].noteTaken(held);
    if (answer->isFull) {
        m_limits[*limitKey].noteRefused(held, refused == std::ssize(offer.jobs) ? refused : 1, steadyClock(),
                                        2 * m_context.target.pollInterval);
        m_lastRefusal = answer->refusal;
    }
}

/// For a job that the cluster certainly does not have.
void RemoteJobs::unseal(JobId job) {
    const Handover& handover = handoverOf(job).value();
    if (handover.killGrace || handover.withdraws)
        conclude(job, {.state = JobState::Killed});
    else
        m_journal.edit(job).handover.reset();
}

} // namespace pitwall
