#pragma once

#include <cstdint>
#include <optional>

namespace pitwall {

/// Makes the whole run's step out of counters that may begin again in each epoch.
class StepCounter {
public:
    using Count = std::optional<std::int64_t>;

    /// For the steps that follow. `epochs` is the number after the slash.
    void takeEpoch(std::int64_t epoch, Count epochs);
    void countEpochsFromZero() { m_firstEpoch = 0; }
    void takeEpochCount(std::int64_t epochs) { m_epochCount = epochs; }
    /// Without `restarts` it is taken to be the whole run's, until it is seen to begin again.
    void takeStep(std::int64_t step, Count total, bool restarts);
    /// For when what was counted turns out not to be the run.
    void forgetSteps();
    /// For a counter that follows on from the last, as in a second phase of training.
    void beginPhase();

    Count epoch() const { return m_epoch; }
    Count epochs() const;
    /// Those of earlier phases.
    std::int64_t epochsBefore() const { return m_epochsBefore; }
    std::int64_t epochsBegun() const { return m_epochsBefore + (m_epoch ? *m_epoch - m_firstEpoch + 1 : 0); }
    bool hasSteps() const { return m_reports > 0; }
    /// The counter as it was printed.
    std::int64_t printed() const { return m_printed; }
    Count printedTotal() const { return m_printedTotal; }
    std::int64_t step() const { return m_base + m_printed; }
    Count total() const;

private:
    enum class Scope { Unknown, Run, Epoch };

    Count m_epoch;
    Count m_lastEpoch;
    Count m_epochCount;
    std::int64_t m_firstEpoch = 1;
    std::int64_t m_epochsBefore = 0;

    Scope m_scope = Scope::Unknown;
    bool m_hasRestarted = false;
    /// The steps before the present pass of the counter, and before the present phase.
    std::int64_t m_base = 0;
    std::int64_t m_phaseBase = 0;
    std::int64_t m_printed = 0;
    Count m_printedTotal;
    Count m_epochOfStep;
    /// Of the present pass.
    std::int64_t m_firstPrinted = 0;
    std::int64_t m_reports = 0;
};

} // namespace pitwall
