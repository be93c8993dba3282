#include "core/targets/registry/trial.h"

#include "core/targets/cloud_tpu/tpu_client.h"

namespace pitwall {

Trial trialOf(const Target& target, const StatePaths& paths, const Environment& environment, const Prompter& prompter,
              const std::stop_token& stop) {
    return target.isCluster() ? tryCluster(target, paths, environment, prompter, stop)
                              : Trial{target, tryTarget(target, environment, stop)};
}

} // namespace pitwall
