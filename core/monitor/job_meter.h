#pragma once

#include "core/monitor/running_job.h"
#include "core/process/process_table.h"

#include <map>

namespace pitwall {

/// The CPU and memory of running jobs' processes.
class JobMeter {
public:
    struct Reading {
        /// 100 is one busy CPU. It takes two readings.
        std::optional<double> cpuPercent;
        std::optional<Bytes> residentBytes;
    };

    std::map<JobId, Reading> read(const std::vector<RunningJob>& jobs, Duration now);

private:
    /// By pid.
    using Members = std::map<int, ProcessInfo>;

    static Members rereadMembers(const RunningJob& job, const Members& known);
    static Members findMembers(const RunningJob& job, const ProcessTable& table);

    std::map<JobId, Members> m_members;
    /// By pid: the part of its resident memory that is not its own share, as of the last search.
    std::map<int, Bytes> m_sharedBytes;
    Duration m_lastRead{};
    /// Listing every process is costly on a busy host, so it is done only as often as it is cheap.
    Duration m_nextSearch{};
    bool m_searchedLastTime = false;
};

} // namespace pitwall
