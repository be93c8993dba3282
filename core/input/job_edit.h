#pragma once

#include "core/input/job_fields.h"
#include "core/model/job_spec.h"

namespace pitwall {

/// What a user wrote about a job, in flags, the form or a job file, before it is laid over a template or the defaults.
struct JobEdit {
    /// By the keys of `jobFields`. A field that is absent is left alone; blank text or zero clears it.
    std::map<std::string, FieldValue, std::less<>> values;
    /// Scripts to run in place of a command, a job each.
    std::optional<std::vector<std::string>> lines;
    /// Each replaces the parameter of the same name.
    std::vector<Parameter> parameters;
    /// Those of them that were written as a sweep, and have one value.
    std::vector<Parameter> axesOfOne;

    void addAxis(Parameter axis);
    FieldText text(std::string_view key) const;
    bool isOn(std::string_view key) const;
    /// Those of a field that takes several, as one would type them.
    std::vector<std::string> items(const JobField& field) const;
    /// Throws ErrorException for a parameter that cannot be read.
    void addItems(const JobField& field, const std::vector<std::string>& typed);
};

/// Without what a template or an earlier job does not pass on: a hold, parents, a delay and frozen code.
JobSpec forAnotherSubmission(JobSpec spec);
/// Nothing changes unless all of the edit is valid. An error names the field by its key.
Result<JobSpec> applyEdit(JobSpec spec, const JobEdit& edit);
/// The edit that turns the defaults into `spec`.
JobEdit editFor(const JobSpec& spec);

} // namespace pitwall
