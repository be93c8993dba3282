#pragma once

#include "core/input/job_edit.h"

#include <map>

namespace pitwall {

inline constexpr int jobFileVersion = 1;
inline constexpr std::size_t maxJobsPerFile = 10'000;

struct JobFileEntry {
    JobEdit edit;
    int line = 1;
    /// The line of each field, by the name that errors use for it.
    std::map<std::string, int> fieldLines;

    /// The error with its line and field in front.
    Error locate(const Error& error) const;
};

/// One job, a list of jobs, or {"version": 1, "jobs": [...]}; resources/schemas/job-file.schema.json has the keys.
Result<std::vector<JobFileEntry>> parseJobFile(std::string_view bytes);

} // namespace pitwall
