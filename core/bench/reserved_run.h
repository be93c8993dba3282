#pragma once

#include "core/bench/bench_context.h"
#include "core/model/job_spec.h"

#include <set>

namespace pitwall {

/// A benchmark that runs as one ordinary job, which is what reserves its devices from start to end. The job reports
/// through lines of its log that begin with a mark.
class ReservedRun {
public:
    /// Gets the words that follow the mark.
    using Listener = std::function<void(const std::vector<std::string>&)>;

    /// The devices, the wall time and any disturbances go into `report`.
    ReservedRun(const BenchContext& context, BenchReport& report);

    const std::string& mark() const { return m_mark; }
    /// As it was last seen.
    const Job& job() const { return m_job; }

    /// Returns when the job has finished. Cancelling kills it.
    void run(
        const JobSpec& spec, std::optional<JobId> inheritFrom, const Listener& listener,
        const std::function<void()>& onStarted = [] {});

private:
    void follow(const Listener& listener, const std::function<void()>& onStarted);
    void readLog(const Listener& listener);
    void inspectDevices();
    void noteDisturbance(const std::string& key, const std::string& evidence);

    const BenchContext& m_context;
    BenchReport& m_report;
    std::string m_mark;
    Job m_job;
    Bytes m_logOffset = 0;
    std::string m_unfinishedLine;
    std::set<std::string> m_noted;
};

} // namespace pitwall
