#include "core/targets/registry/target_types.h"

#include "core/targets/kubernetes/kubernetes.h"
#include "core/targets/ray/ray.h"
#include "core/targets/slurm/slurm.h"
#include "core/targets/ssh/ssh_host.h"

namespace pitwall {

const TargetType& targetType(TargetKind kind) {
    static const std::map<TargetKind, TargetType> types{{TargetKind::Ssh, sshHostType()},
                                                        {TargetKind::Slurm, slurmType()},
                                                        {TargetKind::Kubernetes, kubernetesType()},
                                                        {TargetKind::Ray, rayType()}};
    return types.at(kind);
}

} // namespace pitwall
