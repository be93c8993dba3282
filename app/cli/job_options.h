#pragma once

#include "app/cli/command.h"
#include "core/input/job_edit.h"

namespace pitwall::cli {

/// The flags that describe a job, which `run` and `template save` share.
class JobOptions {
public:
    std::vector<Option> options();
    std::vector<JobSpec> specs(Client& client) const;
    /// The flags laid over `base`.
    JobSpec appliedTo(JobSpec base) const;

    bool namesGpuCount() const { return m_edit.resources.gpus.has_value(); }
    bool namesDirectory() const { return m_edit.directory.has_value(); }

    std::vector<std::string> command;

private:
    JobEdit edit() const;

    JobEdit m_edit;
    ResourceMap m_requests;
    ResourceMap m_limits;
    std::vector<std::string> m_parameters;
    std::vector<std::string> m_axes;
    FieldText m_file;
    FieldText m_listFile;
    bool m_uuids = false;
    bool m_onWorkers = false;
    bool m_replace = false;
};

/// The flag that sets a field which an error names, or the field itself.
std::string flagForField(const std::string& field);

} // namespace pitwall::cli
