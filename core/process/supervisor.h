#pragma once

#include "core/process/supervised_job.h"
#include "core/system/frame.h"

namespace pitwall {

/// The small process that holds a job and outlives the engine. It runs the engine's jobs one after another. When
/// the engine goes, it sees its job through, and a later engine can reach it at its address.
class Supervisor {
public:
    Supervisor(Fd engine, Fd listener, std::string service);

    /// Returns when it has neither an engine nor a job: true if an engine should be started to collect the result.
    bool run();

private:
    void readOrders();
    void noteChange(const AttemptRecord& record);
    void report(const AttemptRecord& record);
    bool isBusy() const { return m_job && !m_job->isOver(); }

    Fd m_engine;
    Fd m_listener;
    std::string m_service;
    FrameReader m_reader;
    JobOutput m_output{m_service};
    std::optional<SupervisedJob> m_job;
    /// Set while the job runs and the engine has yet to hear of it.
    std::optional<Duration> m_reportStartAt;
    bool m_engineSaidFarewell = false;
};

} // namespace pitwall
