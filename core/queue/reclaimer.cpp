#include "core/queue/reclaimer.h"

#include "core/monitor/recorder.h"

namespace pitwall {
namespace {

/// A job that keeps stalling would otherwise go round for ever.
constexpr int mostRequeuesForWaste = 3;
constexpr Duration briefestSilence = std::chrono::seconds(2);

} // namespace

std::optional<std::string> Reclaimer::wasteOf(const RunTracker::Signs& signs, Duration patience) const {
    const JobSpec& spec = m_journal.live(signs.job)->batch->spec;
    const auto cards = m_health.cardsOf(signs.job);
    // Its workers wait for their tasks.
    if (spec.dask)
        return std::nullopt;
    if (cards.use == CardUse::Idle)
        return "idle on its GPUs";
    // Silence is their usual state.
    if (spec.terminal || spec.notebook)
        return std::nullopt;
    if (signs.divergence)
        return fmt::format("at {} {}", abbreviated(signs.divergence->metric, 40), signs.divergence->value.text());
    // A card or a CPU that works shows a long evaluation, and no hang. But a card that spins keeps a CPU busy too.
    const bool works = cards.use == CardUse::Working || m_recorder.isComputing(signs.job);
    if (cards.use == CardUse::Spinning ? cards.logSilence > patience : signs.hasFallenSilent && !works)
        return "silent";
    return std::nullopt;
}

bool Reclaimer::isNeeded(const JobRecord& job) const {
    // One at a time, since what the last one frees may be enough.
    if (const auto last = m_lastForNeed.find(job.batch->spec.targetName()); last != m_lastForNeed.end()) {
        if (const JobRecord* other = m_journal.live(last->second);
            other && isActive(other->state) && other->detail().stopCause)
            return false;
    }
    if (!job.batch->ownQueue)
        return m_queue.scheduler().isAwaited(job.detail().progress.devices);
    const Backend& backend = m_backends.of(*job.batch);
    const auto waitsForGpus = [this](JobId other) {
        const JobRecord& record = *m_journal.live(other);
        return record.state == JobState::Queued && record.batch->spec.resources.gpus > 0;
    };
    return job.batch->spec.resources.gpus > 0 && (std::ranges::any_of(backend.handedOver(), waitsForGpus) ||
                                                  std::ranges::any_of(backend.snapshot().jobs, [](const auto& entry) {
                                                      return entry.second.state == JobState::Queued &&
                                                             entry.second.resources.gpus > 0;
                                                  }));
}

bool Reclaimer::wouldRequeue(const JobRecord& job) const {
    const JobSpec& spec = job.batch->spec;
    return m_settings.reclaiming.requeues && !spec.terminal && !spec.notebook &&
           std::ranges::count(m_store.attemptsOf(job.id), CauseKind::Stalled, &JobAttempt::causeKind) <
               mostRequeuesForWaste;
}

void Reclaimer::assess() {
    const Reclaiming& setting = m_settings.reclaiming;
    auto earlier = std::exchange(m_wastes, {});
    const Duration now = steadyClock();
    const Duration limit = setting.after.value_or(Duration());
    const Duration patience = std::max(briefestSilence, limit / 10);
    for (const RunTracker::Signs& signs : setting.after ? m_runs.signs(patience) : std::vector<RunTracker::Signs>()) {
        const JobRecord& job = *m_journal.live(signs.job);
        // Nothing is known of a job whose target does not answer.
        const bool isSeen = !job.batch->ownQueue || m_backends.of(*job.batch).snapshot().isLive();
        const auto how = isSeen ? wasteOf(signs, patience) : std::nullopt;
        if (!how)
            continue;
        Waste& waste = m_wastes[job.id] = earlier.contains(job.id) ? earlier.extract(job.id).mapped() : Waste{now};
        if (now - waste.since < limit / 2)
            continue;
        const bool requeues = wouldRequeue(job);
        waste.warnedAt = waste.warnedAt.value_or(now);
        m_health.assessWaste(
            job.id,
            {{"reclaim_ahead", Severity::Warning,
              fmt::format("is {}, and will be {} once that has lasted for {}{}", *how, requeues ? "requeued" : "ended",
                          formatDuration(limit), setting.whenNeeded ? " and another job waits for its cards" : ""),
              "Look at its log. To keep it, turn reclaiming off: pitwall config --reclaim-after never"}});
        // The warning has its full time, even if the limit has just been shortened.
        if (now - *waste.warnedAt < limit / 2 || (setting.whenNeeded && !isNeeded(job)))
            continue;
        m_lastForNeed[job.batch->spec.targetName()] = job.id;
        m_queue.stopFor(job.id,
                        {fmt::format("Reclaimed after it had been {} for {}.", *how, formatDuration(now - waste.since)),
                         CauseKind::Stalled, requeues});
    }
    for (const auto& [job, waste] : earlier) {
        if (waste.warnedAt)
            m_health.assessWaste(job, {});
    }
}

} // namespace pitwall
