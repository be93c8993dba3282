#include "core/targets/local/presync.h"

#include "core/system/identity.h"

namespace pitwall {
namespace {

constexpr int markedAtOnce = 16;
constexpr std::size_t mostMarked = 256;

} // namespace

bool Presync::take(const JobRecord& job) {
    if (m_marked.erase(job.id) > 0 && job.detail().clearedInBoot)
        return true;
    if (!m_brisk.contains(job.batch->id))
        return false;
    const auto& jobs = m_journal.liveJobs();
    auto next = jobs.upper_bound(job.id);
    for (int seen = 0;
         seen < markedAtOnce && m_marked.size() < mostMarked && next != jobs.end() && next->second.batch == job.batch;
         ++seen, ++next) {
        if (next->second.state == JobState::Queued) {
            m_journal.edit(next->first).clearedInBoot = bootId();
            m_marked.insert(next->first);
        }
    }
    return false;
}

void Presync::markNew(JobRecord& job) {
    job.editDetail().clearedInBoot = bootId();
}

void Presync::noteEnd(const JobRecord& job, std::optional<Duration> runTime) {
    if (runTime && runTime < briefRun && job.batch->jobCount > 1 && !job.batch->spec.target) {
        m_brisk.insert(job.batch->id);
        expireSoon();
    } else {
        m_brisk.erase(job.batch->id);
    }
}

void Presync::expireSoon() {
    if (!m_expiry.isPending())
        m_expiry.start(std::chrono::seconds(1), [this] { revokeAll(); });
}

void Presync::revokeAll() {
    m_brisk.clear();
    for (const JobId job : std::exchange(m_marked, {})) {
        if (m_journal.live(job) && m_journal.live(job)->detail().clearedInBoot)
            m_journal.edit(job).clearedInBoot.reset();
    }
}

std::optional<std::string> Presync::track(const JobRecord& job) {
    if (job.detail().clearedInBoot != bootId())
        return job.detail().clearedInBoot;
    m_marked.insert(job.id);
    expireSoon();
    return std::nullopt;
}

} // namespace pitwall
