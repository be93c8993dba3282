#include "core/training/step_counter.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::int64_t highestStep = 1'000'000'000'000'000'000;
/// Ranks that print in turn are never this far apart.
constexpr std::int64_t fewestReportsInAPass = 3;

std::int64_t stepsAfter(std::int64_t before, std::int64_t passes, std::int64_t length) {
    return static_cast<std::int64_t>(
        std::min<__int128_t>(before + __int128_t{std::max<std::int64_t>(passes, 0)} * length, highestStep));
}

} // namespace

void StepCounter::takeEpoch(std::int64_t epoch, Count epochs) {
    // Another fold or stage. A rank that lags is never two epochs behind.
    if (epoch == m_firstEpoch && m_epoch > epoch && (m_epoch > epoch + 1 || m_epoch == m_lastEpoch))
        beginPhase();
    m_epoch = epoch;
    m_firstEpoch = std::min(m_firstEpoch, epoch);
    if (epochs)
        m_lastEpoch = epochs;
}

StepCounter::Count StepCounter::epochs() const {
    if (m_epochCount || !m_lastEpoch)
        return m_epochCount;
    // From zero, "Epoch 0/9" may have nine or ten.
    return std::max(*m_lastEpoch, m_epoch.value_or(0) - m_firstEpoch + 1);
}

void StepCounter::takeStep(std::int64_t step, Count total, bool restarts) {
    const bool isNewEpoch = hasSteps() && m_epoch != m_epochOfStep;
    // A bar is reset before it is given the next epoch's number.
    if (hasSteps() && m_epoch && !isNewEpoch && step == 0 && m_printed == m_printedTotal)
        return;
    const bool goesOn = step > m_printed || (step == m_printed && step > 0 && step < total);
    const bool wasWholePass = m_reports >= fewestReportsInAPass || m_printed == m_printedTotal;
    const bool beginsAgain = hasSteps() && (isNewEpoch ? !goesOn && m_epoch > m_epochOfStep && m_scope != Scope::Run
                                                       : step <= m_firstPrinted && step < m_printed && wasWholePass);
    const bool wasByEpoch = m_scope == Scope::Epoch && m_epochOfStep && m_printedTotal && m_epoch >= m_epochOfStep;
    m_hasRestarted |= beginsAgain;
    if (isNewEpoch && m_epochOfStep && goesOn && !m_hasRestarted)
        m_scope = Scope::Run;
    else if (beginsAgain || (restarts && m_epoch && m_scope == Scope::Unknown))
        m_scope = Scope::Epoch;

    if (m_scope == Scope::Run)
        m_base = m_phaseBase;
    else if (wasByEpoch && (isNewEpoch || !beginsAgain)) // Epochs may differ in length.
        m_base = stepsAfter(m_base, m_epoch.value_or(0) - m_epochOfStep.value_or(0), m_printedTotal.value_or(0));
    else if (m_scope == Scope::Epoch && m_epoch && total && (isNewEpoch || !beginsAgain))
        m_base = stepsAfter(m_phaseBase, *m_epoch - m_firstEpoch, *total);
    else if (beginsAgain)
        m_base = stepsAfter(m_base, 1, m_printedTotal.value_or(m_printed + (m_firstPrinted == 0 && !restarts ? 1 : 0)));

    if (beginsAgain || !hasSteps()) {
        m_firstPrinted = step;
        m_reports = 1;
    } else if (step != m_printed) {
        ++m_reports;
    }
    m_printed = step;
    m_printedTotal = total;
    m_epochOfStep = m_epoch;
}

void StepCounter::forgetSteps() {
    m_scope = Scope::Unknown;
    m_hasRestarted = false;
    m_base = m_phaseBase;
    m_printed = m_reports = 0;
    m_printedTotal.reset();
}

void StepCounter::beginPhase() {
    const std::int64_t reached = std::min(step(), highestStep);
    const std::int64_t epochsBefore = std::min(epochsBegun(), highestStep);
    *this = {};
    m_base = m_phaseBase = reached;
    m_epochsBefore = epochsBefore;
}

StepCounter::Count StepCounter::total() const {
    if (!m_printedTotal || m_printed > m_printedTotal)
        return std::nullopt;
    if (m_scope == Scope::Run || (m_scope == Scope::Unknown && (!m_epoch || epochs() == 1)))
        return m_phaseBase + *m_printedTotal;
    const Count passes = epochs();
    if (!passes || m_scope != Scope::Epoch)
        return std::nullopt;
    const std::int64_t all = m_epochOfStep
                                 ? stepsAfter(m_base, *passes - (*m_epochOfStep - m_firstEpoch), *m_printedTotal)
                                 : stepsAfter(m_phaseBase, *passes, *m_printedTotal);
    // A further fold runs past what the first one announced.
    return step() <= all ? Count(all) : std::nullopt;
}

} // namespace pitwall
