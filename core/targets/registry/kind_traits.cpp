#include "core/targets/registry/kind_traits.h"

#include "core/targets/registry/target_types.h"

namespace pitwall {

KindTraits traitsOf(TargetKind kind) {
    if (kind != TargetKind::CloudTpu)
        return {.takes = targetType(kind).takes, .ownQueue = true, .editable = true};
    return {.takes = {.fields = {"on", "on_workers", "worker_cwd", "python_env", "gpu_uuids", "limits.cpu",
                                 "limits.memory", "priority", "longest_wait", "grace", "freeze", "preemptible"}},
            .grantsNodes = true};
}

} // namespace pitwall
