#pragma once

#include "core/model/resources.h"

#include <functional>

namespace pitwall {

/// This process's folder in the cgroup v2 tree.
Result<std::string> ownCgroup();

/// Prepares `own`, the cgroup of this process, so that jobs can have cgroups with CPU and memory limits. Returns
/// the folder to create them in, or why that cannot be done. It moves no process but this one.
Result<std::string> prepareJobCgroups(const std::string& own);

/// One job's cgroup, which is removed with this object.
class JobCgroup {
public:
    explicit JobCgroup(std::string path);
    JobCgroup(const JobCgroup&) = delete;
    JobCgroup& operator=(const JobCgroup&) = delete;
    ~JobCgroup();

    /// Calls `start` exactly once, so that a process which it starts is in the cgroup from its first instruction.
    /// Returns whether the limits are in force.
    bool startWithin(const std::function<void()>& start, const HostAmounts& limits);
    bool ranOutOfMemory() const;

private:
    std::string m_path;
};

} // namespace pitwall
