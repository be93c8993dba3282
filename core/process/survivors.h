#pragma once

#include "core/process/attempt_record.h"
#include "core/process/process_table.h"

namespace pitwall {

/// The processes of a job whose supervisor has died. They are known by the token in their environment, by the
/// leader's recorded identity, or by descending from one that is known. Its methods may block.
class Survivors {
public:
    Survivors(std::string token, const AttemptRecord& record);

    void stop(Duration grace);
    /// Brings `processes` up to date, and presses any stop.
    void lookAgain();

    bool isStopping() const { return m_killAt.has_value(); }
    const ProcessTable& processes() const { return m_processes; }

private:
    void search();
    void signalAll(int signal) const;

    std::string m_marker;
    ProcessInfo m_leader;
    ProcessTable m_processes;
    std::optional<Duration> m_killAt;
};

} // namespace pitwall
