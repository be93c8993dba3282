#include "core/queue/sweep_fold.h"

namespace pitwall {

bool SweepFold::step() {
    constexpr int runsAtOnce = 128;
    const auto stubs = m_store.stubsOf(m_batches.front(), m_reached, runsAtOnce);
    for (const JobStub& stub : stubs) {
        if (!m_first)
            m_first = view(stub.id);
        m_reached = stub.id;
        if (stub.replaced)
            continue;
        const JobRecord* live = m_journal.live(stub.id);
        if (live && !live->storedDetail && !live->batch->ownQueue)
            m_progress.add(JobOutline{stub.id, live->state});
        else if (!live && stub.ended &&
                 !(stub.ended->state == JobState::Killed && m_first && m_first->objective.stopsEarly))
            m_progress.add(*stub.ended);
        else
            m_progress.add(view(stub.id).value());
    }
    if (stubs.size() < runsAtOnce)
        m_batches.erase(m_batches.begin());
    return !m_batches.empty();
}

std::optional<FoldedSweep> SweepFold::result() {
    if (!m_first || m_first->sweep != m_sweep)
        return std::nullopt;
    return FoldedSweep::of(*m_first, m_progress, m_progress.last ? view(m_progress.last->id) : std::nullopt);
}

} // namespace pitwall
