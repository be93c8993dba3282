#include "app/cli/tpu_options.h"

#include "core/base/field_reader.h"

namespace pitwall::cli {

std::vector<Option> TpuOptions::options() {
    return {{"--project", &m_project, "ID", "The Google Cloud project"},
            {"--zone", &m_zones, "ZONE", "The zone. For a list or a target: any number, or - for all"},
            {"--api", &m_api, "VERSION", "v2 (the default) or v1"},
            {"--no-runtime-oom-exit", &m_ignoreRuntimeOom, "",
             "A node that has run out of host memory is still recoverable"},
            {"--no-hbm-oom-exit", &m_ignoreHbmOom, "", "A node that has run out of HBM is still recoverable"}};
}

Target TpuOptions::appliedTo(Target base) const {
    base.project = m_project.value_or(base.project);
    if (!m_zones.empty())
        base.zones = split(join(m_zones, ","), ',');
    base.apiVersion = m_api.value_or(base.apiVersion);
    if (base.apiVersion != "v1" && base.apiVersion != "v2")
        refuseField("api", fmt::format("'{}' is not v1 or v2", abbreviated(base.apiVersion, 40)));
    base.oomEnds.runtime &= !m_ignoreRuntimeOom;
    base.oomEnds.hbm &= !m_ignoreHbmOom;
    return base;
}

} // namespace pitwall::cli
