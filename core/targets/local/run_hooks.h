#pragma once

#include "core/process/attempt_record.h"
#include "core/store/records.h"

namespace pitwall {

/// What differs between the kinds of job that JobRunner runs. The hooks outlive every attempt that they are given to.
class RunHooks {
public:
    /// Whether the devices' memory came back, if that is known.
    using Released = std::function<void(std::optional<bool> memoryReturned)>;

    /// What to execute in place of `command`, for a job whose attempt has its handle and devices.
    virtual std::vector<std::string> wrapCommand(const JobRecord&, std::vector<std::string> command) const {
        return command;
    }
    /// No process is left on this machine. `done` says that the devices may go to another job.
    virtual void afterExit(const JobRecord& job, const AttemptRecord& record, Released done) = 0;

protected:
    ~RunHooks() = default;
};

} // namespace pitwall
