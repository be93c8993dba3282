#pragma once

#include "app/cli/command.h"
#include "core/input/job_edit.h"

namespace pitwall::cli {

/// Where the parser leaves what was given for a job's fields.
class FieldFlags {
public:
    Option option(const JobField& field);
    /// For a command that has other things to say about it.
    Option option(std::string_view key, std::string valueName, std::string help);
    /// Throws ErrorException.
    JobEdit edit() const;
    bool hasLine(std::string_view key) const;

private:
    struct Given {
        FieldText line;
        bool on = false;
        std::vector<std::string> items;
    };

    std::map<const JobField*, Given> m_given;
};

/// The flags that describe a job, which `run`, `edit`, `shell`, `notebook`, `template save` and `bench job` share.
class JobOptions {
public:
    std::vector<Option> options();
    /// For a command that has no use for some flags, or for some groups of them.
    std::vector<Option> optionsWithout(std::initializer_list<std::string_view> unwanted);
    std::vector<Option> optionsForOneRun();
    std::vector<JobSpec> specs(Client& client) const;
    /// One spec, whose command is `usual` unless another is given.
    JobSpec specOf(Client& client, const std::vector<std::string>& usual);
    /// The flags alone, for a job that is queued already.
    JobEdit changes() const;
    /// The flags laid over `base`.
    JobSpec appliedTo(JobSpec base) const;

    bool namesGpuCount() const { return m_fields.hasLine("gpus"); }
    bool namesDirectory() const { return m_fields.hasLine("cwd"); }

    std::vector<std::string> command;

private:
    JobEdit edit() const;

    FieldFlags m_fields;
    FieldText m_file;
    FieldText m_listFile;
    bool m_replace = false;
    bool m_noRequeue = false;
};

} // namespace pitwall::cli
