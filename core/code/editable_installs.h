#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

/// An editable install imports from the live tree, wherever the script is.
struct EditableInstalls {
    /// Those that lead into the tree. Their copies go first on the job's PYTHONPATH.
    std::vector<std::string> importPaths;
    /// About the rest.
    std::vector<std::string> warnings;
};

/// It looks in the environments that the job's Python may come from, and starts no program.
EditableInstalls findEditableInstalls(const JobSpec& spec, const Environment& environment, const std::string& root);

} // namespace pitwall
