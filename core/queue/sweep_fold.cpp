#include "core/queue/sweep_fold.h"

namespace pitwall {

bool SweepFold::step() {
    constexpr int runsAtOnce = 128;
    const auto stubs = m_store.stubsOf(m_batches.front(), m_reached, runsAtOnce);
    for (const JobStub& stub : stubs) {
        if (!m_first)
            m_first = m_views.job(stub.id);
        m_reached = stub.id;
        if (stub.replaced)
            continue;
        // Only the whole job says whether it was killed by a user or for falling behind.
        const auto outline = m_views.outline(stub);
        if (outline && !(outline->state == JobState::Killed && m_first && m_first->objective.stopsEarly))
            m_progress.add(*outline);
        else
            m_progress.add(m_views.job(stub.id).value());
    }
    if (stubs.size() < runsAtOnce)
        m_batches.erase(m_batches.begin());
    return !m_batches.empty();
}

std::optional<FoldedSweep> SweepFold::result() {
    if (!m_first || m_first->sweep != m_sweep)
        return std::nullopt;
    return FoldedSweep::of(*m_first, m_progress, m_progress.last ? m_views.job(m_progress.last->id) : std::nullopt);
}

} // namespace pitwall
