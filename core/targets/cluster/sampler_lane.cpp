#include "core/targets/cluster/sampler_lane.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration shownFor = 1min;
constexpr std::size_t mostShown = 16;
constexpr Duration samplerStartPatience = 1min;
// A shared file system can take a minute to show what a node has written.
constexpr int intervalsUntilStale = 6;
// A job's files are not read again once it has been called finished.
constexpr int roundsForLastSamples = 4;

} // namespace

SamplerLane::SamplerLane(const BackendContext& context, const TargetType& type, const ClusterDriver::Context& cluster,
                         const TargetSnapshot& snapshot, RemoteJobs& jobs, ClusterReadings& readings,
                         std::function<void(JobId)> onSettled)
    : m_journal(context.journal), m_sampling(type.sampling), m_snapshot(snapshot), m_jobs(jobs), m_readings(readings),
      m_onSettled(std::move(onSettled)), m_lane(context.loop, type, cluster),
      m_rounds(context.loop, cluster.target.readingInterval(), [this] { return beginRound(); }) {}

bool SamplerLane::hasSampler(JobId job) const {
    const JobRecord& record = *m_journal.live(job);
    return m_snapshot.status.target.samples &&
           (record.batch->spec.resources.gpus > 0 || !record.batch->spec.cluster.sbatch.empty());
}

void SamplerLane::show(JobId job) {
    const JobRecord* record = m_sampling == Sampling::WhileShown ? m_journal.live(job) : nullptr;
    if (!record || record->state != JobState::Running || !hasSampler(job) ||
        (m_shownUntil.size() >= mostShown && !m_shownUntil.contains(job)))
        return;
    if (m_shownUntil.insert_or_assign(job, steadyClock() + shownFor).second)
        m_rounds.now();
}

void SamplerLane::startSampler(JobId job, Receiver<Done> done) {
    const std::string id = m_snapshot.jobs.at(job).idOnTarget.value();
    m_lane.ask<Done>([id](ClusterDriver& driver) { return driver.startSampler({.id = id}), Done{}; },
                     samplerStartPatience,
                     [this, id, done = std::move(done)](const Status& started) {
                         if (started) {
                             m_readings.bookmark().jobs[id].isWatched = true;
                             m_readings.save();
                             m_rounds.now();
                         }
                         done(started);
                     });
}

bool SamplerLane::settle(JobId job) {
    if (m_jobs.isSettled(job))
        return true;
    if (m_sampling != Sampling::Always || !(hasSampler(job) || m_jobs.site().hasAccounting))
        return conclude(job, {}), true;
    if (m_ending.insert(job).second)
        m_rounds.now();
    return false;
}

void SamplerLane::conclude(JobId job, const JobSamples& last) {
    Job outcome = *m_jobs.outcomeOf(job);
    auto incidents = m_readings.conclude(job, outcome);
    if (auto& usage = outcome.progress.usage; last.meanCpus || last.peakMemoryBytes) {
        usage = usage.value_or(JobUsage());
        usage->meanCpus = last.meanCpus;
        usage->peakMemoryBytes = last.peakMemoryBytes;
    }
    m_jobs.settle(job, std::move(outcome), std::move(incidents));
}

std::vector<SampledJob> SamplerLane::dueJobs() {
    std::erase_if(m_shownUntil, [](const auto& entry) { return entry.second < steadyClock(); });
    std::erase_if(m_ending, [this](JobId job) { return !m_jobs.outcomeOf(job); });
    const auto& tallies = m_readings.bookmark().jobs;
    const auto offsetsOf = [&](const std::string& id) {
        return tallies.contains(id) ? tallies.at(id).offsets : SamplerOffsets();
    };

    std::vector<SampledJob> due;
    for (const JobId job : m_jobs.jobs()) {
        const JobRecord& record = *m_journal.live(job);
        const bool isOver = m_ending.contains(job);
        const bool runs = isActive(record.state) && !m_jobs.outcomeOf(job) && hasSampler(job) &&
                          (m_sampling == Sampling::Always || m_shownUntil.contains(job));
        if (const auto ticket = isOver || runs ? m_jobs.ticketOf(job) : std::nullopt)
            due.push_back({job, *ticket, record.detail().progress.devices, offsetsOf(ticket->id), hasSampler(job),
                           isOver, m_jobs.site().hasAccounting});
    }
    for (const auto& [id, tally] : tallies) {
        const auto other = tally.isWatched ? m_snapshot.jobs.find(foreignJobId(m_snapshot.status.target.name, id))
                                           : m_snapshot.jobs.end();
        if (other != m_snapshot.jobs.end() && isActive(other->second.state))
            due.push_back({other->first, {.id = id}, other->second.progress.devices, tally.offsets});
    }
    return due;
}

bool SamplerLane::beginRound() {
    if (m_sampling == Sampling::Never || !m_readings.isReady() || !m_snapshot.isLive())
        return false;
    const auto jobs = std::make_shared<const std::vector<SampledJob>>(dueJobs());
    if (!std::exchange(m_hadJobs, !jobs->empty()) && jobs->empty())
        return false;
    m_lane.run([jobs](ClusterDriver& driver) { return driver.readSamples(*jobs); },
               [this, jobs](Result<std::vector<JobSamples>> answer) { endRound(*jobs, std::move(answer)); });
    return true;
}

void SamplerLane::take(const SampledJob& job, JobSamples& news) {
    const ReadingSource source = m_sampling == Sampling::Always ? ReadingSource::Sampler : ReadingSource::Pod;
    const Duration lifetime = intervalsUntilStale * std::max<Duration>(m_snapshot.status.target.readingInterval(), 2s);
    for (const CardSample& sample : news.samples) {
        if (!m_readings.isMisplaced(sample.device))
            m_readings.cards().show(sample, {source, job.job}, sample.time + lifetime);
    }
    if (auto& tallies = m_readings.bookmark().jobs; !news.offsets.empty()) {
        tallies[job.ticket.id].offsets = std::move(news.offsets);
        tallies[job.ticket.id].isSampled |= !news.samples.empty();
    }
    m_readings.record(std::move(news.samples), job.job);
}

void SamplerLane::endRound(const std::vector<SampledJob>& jobs, Result<std::vector<JobSamples>> answer) {
    std::optional<std::string> problem;
    if (!answer)
        problem = "The samplers in your jobs cannot be read. " + answer.error().message;
    m_failedRounds = answer ? 0 : m_failedRounds + 1;
    const bool isFinal = answer || m_failedRounds >= roundsForLastSamples;
    auto all = answer ? std::move(*answer) : std::vector<JobSamples>(jobs.size());
    const auto complaints = std::exchange(m_complaints, {});
    bool hasMore = false;
    std::vector<JobId> settled;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
        const SampledJob& job = jobs[index];
        JobSamples& news = all.at(index);
        if (!news.isHeard && complaints.contains(job.job))
            news.complaint = complaints.at(job.job);
        if (news.complaint && !job.isOver)
            problem = fmt::format("The GPUs of job {} cannot be read: {}", toString(job.job),
                                  m_complaints[job.job] = *news.complaint);
        take(job, news);
        hasMore |= news.hasMore;
        if (job.isOver && isFinal && !news.hasMore && m_ending.erase(job.job) > 0 && m_jobs.outcomeOf(job.job)) {
            conclude(job.job, news);
            settled.push_back(job.job);
        }
    }
    m_readings.setProblem(ReadingSource::Sampler, std::move(problem));
    m_readings.publish();
    m_rounds.end(hasMore);
    std::ranges::for_each(settled, m_onSettled);
}

} // namespace pitwall
