#include "core/targets/registry/kind_traits.h"

namespace pitwall {

KindTraits traitsOf(TargetKind kind) {
    static const std::map<TargetKind, JobFieldKeys> fields{
        {TargetKind::Ssh, {"worker_cwd"}},
        {TargetKind::Slurm, {"worker_cwd", "nodes", "partition", "account"}},
        {TargetKind::Kubernetes, {"worker_cwd", "namespace", "image", "mount"}},
        {TargetKind::Ray, {"worker_cwd"}},
        {TargetKind::CloudTpu, {"worker_cwd", "on_workers"}}};
    const bool isCluster = kind != TargetKind::CloudTpu;
    return {fields.at(kind), isCluster, !isCluster, isCluster, kind == TargetKind::Kubernetes};
}

} // namespace pitwall
