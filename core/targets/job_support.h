#pragma once

#include "core/input/job_fields.h"

namespace pitwall {

struct Target;

/// Which jobs one kind of target takes. The engine refuses by it, and the window's forms offer by it.
struct JobSupport {
    JobFieldKeys fields;
    /// Those of a Dask cluster.
    bool dask = false;
    /// Their scheduler is found through a shared folder there, and not by a name.
    bool daskSharesFiles = false;
    /// It reads all of a batch script's #SBATCH lines.
    bool directives = false;
    /// A terminal can be opened there.
    bool terminal = true;

    /// Throws ErrorException, with the field at fault, for a spec that asks for more.
    void check(const JobSpec& spec, const Target& target) const;
};

} // namespace pitwall
