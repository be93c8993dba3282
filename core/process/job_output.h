#pragma once

#include "core/base/quantity.h"
#include "core/system/file.h"

namespace pitwall {

/// Carries what a supervisor's jobs print to their logs. A job gets a pipe, since with the file itself a write to
/// /dev/stderr would open that anew and empty it.
///
/// The job must not depend on the supervisor for this. So a shell holds the pipe too, and sleeps until the supervisor
/// dies; it then copies the rest with `cat`. Its name does not have Pitwall's in it, so it survives `pkill pitwall`.
class JobOutput {
public:
    static constexpr std::string_view standbyName = "log-standby";

    /// `service` is the state folder.
    explicit JobOutput(std::string service) : m_service(std::move(service)) {}

    /// Returns the end for the job, which is open until `finish`. Call it only while this process has no child.
    Result<int> begin(const std::string& logPath);
    /// To be polled while a job runs.
    int readable() const { return m_writing ? m_reading.get() : -1; }
    /// Moves what is waiting in the pipe, and returns whether more may come.
    bool copy();
    /// Adds text of Pitwall's own, after all that the job has printed so far.
    void write(std::string_view text);
    void finish();

    /// What could not be written, as on a full disk. The job goes on all the same.
    Bytes lostBytes() const { return m_lostBytes; }

private:
    Status startStandby();
    Status openLog();
    void seekEndOfLog();

    std::string m_service;
    Fd m_reading;
    /// The standby wakes when this is closed, and appends to the log that `m_logName` then names.
    Fd m_lifeline;
    Fd m_logName;

    std::string m_logPath;
    Fd m_log;
    Fd m_writing;
    Bytes m_lostBytes = 0;
};

} // namespace pitwall
