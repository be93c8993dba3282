#include "core/targets/job_support.h"

#include "core/base/field_reader.h"
#include "core/model/job.h"
#include "core/model/job_spec.h"
#include "core/model/target.h"

namespace pitwall {

void JobSupport::check(const JobSpec& spec, const Target& target) const {
    if (const JobField* field = firstFieldBeyond(fields, spec)) {
        const std::string where =
            target.name == localTarget ? "this machine" : fmt::format("{} ({})", target.name, titleOf(target.kind));
        refuseField(field->key, fmt::format("{} cannot honour {}", where, field->need.what));
    }
    if (spec.terminal && !terminal)
        refuseField("on", fmt::format("{} ({}) offers no terminal", target.name, titleOf(target.kind)));
    if (spec.dask && !dask)
        refuseField("on", "a Dask cluster runs on this machine, on Slurm or on Kubernetes");
}

} // namespace pitwall
