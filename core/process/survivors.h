#pragma once

#include "core/process/attempt_record.h"
#include "core/process/main_program.h"

#include <memory>

namespace pitwall {

/// The processes of a job whose supervisor has died. They are known by the token in their environment, by the
/// leader's recorded identity, or by descending from one that is known. Its methods may block.
class Survivors {
public:
    Survivors(std::string token, const AttemptRecord& record, StopPolicy policy);

    void stop(Duration grace);
    void signal(int number);
    /// Brings `processes` up to date, and presses any stop.
    void lookAgain();

    bool isStopping() const { return m_stop.has_value(); }
    const ProcessTable& processes() const { return m_processes; }
    /// That of the job's first process, where the kernel could tell.
    std::optional<int> exitStatus() const { return m_exitStatus; }
    /// See AttemptRecord.
    const std::optional<std::string>& leftovers() const { return m_leftovers; }

private:
    void search();
    std::optional<int> leader() const { return isRunning(m_leader) ? std::optional(m_leader.pid) : std::nullopt; }

    std::string m_marker;
    ProcessInfo m_leader;
    ProcessTable m_processes;
    StopPolicy m_policy;
    std::shared_ptr<const Fd> m_leaderHandle;
    std::optional<int> m_exitStatus;
    std::optional<std::string> m_leftovers;
    std::optional<GracefulStop> m_stop;
};

} // namespace pitwall
