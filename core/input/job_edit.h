#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

/// What a user wrote about a job, in flags, the form or a job file, before it is laid over a template or the defaults.
struct JobEdit {
    FieldText templateName;
    FieldText name;
    /// A program and its arguments, taken as they are.
    std::optional<std::vector<std::string>> arguments;
    /// A command as typed at a prompt. It goes to a shell only when it needs one.
    FieldText commandLine;
    std::optional<std::vector<std::string>> lines;
    /// Whether the command is a script, whatever it looks like.
    bool shell = false;
    FieldText directory;
    Environment environment;
    FieldText pythonEnvironment;
    std::optional<bool> exportUuids;

    ResourceEdit resources;
    FieldText timeLimit;
    FieldText priority;
    FieldText retries;
    bool held = false;
    std::vector<std::string> after;

    /// Each replaces the parameter of the same name.
    std::vector<Parameter> parameters;
    FieldText maxParallel;
    FieldText haltAfter;
    FieldText workload;
    FieldText longestWait;

    FieldText target;
    std::optional<bool> onWorkers;
    FieldText workerDirectory;
    FieldText nodes;
    FieldText partition;
    FieldText account;
    FieldText nameSpace;
    FieldText image;
    /// Added to those that are there.
    std::vector<std::string> mounts;
};

/// Nothing changes unless all of the edit is valid. An error names the field by its key in a job file.
Result<JobSpec> applyEdit(JobSpec spec, const JobEdit& edit);
/// The edit that turns the defaults into `spec`.
JobEdit editFor(const JobSpec& spec);

} // namespace pitwall
