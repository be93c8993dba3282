#pragma once

#include "core/health/alert_book.h"
#include "core/health/run_pace.h"
#include "core/model/machine.h"

namespace pitwall {

/// Follows one attempt's training, and says what is wrong with it. It has no clock.
class RunWatch {
public:
    void takeOutput(TimePoint time, const std::optional<TrainingProgress>& progress);
    /// Notes when each thing that can slow a run began.
    void takeSurroundings(TimePoint now, JobId job, const std::vector<const Device*>& cards, const HostReadings& host);

    std::optional<double> stepsPerSecond() const { return m_pace.stepsPerSecond(); }
    /// By its own progress. Nothing once it is well overdue.
    std::optional<TimePoint> expectedEnd(const TrainingSummary& training, TimePoint now) const;

    /// Whether a job that used to print has been silent for far longer than ever before, and for over `patience`.
    bool hasFallenSilent(TimePoint heardUntil, Duration patience) const;

    struct Circumstances {
        TimePoint now;
        /// When its time limit ends it.
        std::optional<TimePoint> deadline;
        /// Up to when its output is known.
        TimePoint heardUntil;
        /// The least silence that is worth a warning, or zero for none.
        Duration patience{};
    };
    std::vector<Condition> conditions(const TrainingSummary& training, const Circumstances& circumstances) const;

private:
    struct Hindrance {
        /// Absent if it was there at the first look.
        std::optional<TimePoint> since;
        TimePoint lastSeen;
    };

    Condition slowdownCondition(const RunPace::Drop& drop) const;

    RunPace m_pace;
    std::optional<std::int64_t> m_step;
    TimePoint m_stepAt;
    std::optional<TimePoint> m_lastOutputAt;
    Duration m_longestSilence{};
    int m_outputs = 0;
    /// By what follows "since".
    std::map<std::string, Hindrance> m_hindrances;
    bool m_hasLooked = false;
};

Condition divergenceCondition(const Divergence& divergence);

} // namespace pitwall
