#include "core/targets/cluster/driver.h"

#include "core/model/sweep.h"

namespace pitwall {

std::string ClusterDriver::Context::origin() const {
    return fmt::format("pitwall-{:06x}", stableHash(target.name + paths.directory) >> 40);
}

JobSpec specOn(const TargetType& type, const Target& target, JobSpec spec, const Environment& submitter) {
    spec.cluster = spec.cluster.over(target.defaults);
    const auto complete = type.complete;
    return complete ? complete(std::move(spec), submitter) : spec;
}

bool leavesCapToCluster(const TargetType& type, const JobSpec& spec) {
    return type.capsSweeps && spec.retries == 0 && runCount(spec) <= mostRunsAtOnce;
}

ClusterDriver::Context contextFor(const Target& target, const StatePaths& paths, const Environment& environment,
                                  std::stop_token stop) {
    Environment forTools = environment;
    // One that was unset then must not come from whichever shell started the engine.
    for (const std::string& entry : toolVariables(environment))
        unsetVariable(forTools, variableName(entry));
    unsetVariable(forTools, serviceVariable);
    return {target, paths, overlaid(std::move(forTools), target.variables), std::move(stop)};
}

std::string newPartOf(const std::string& log, const LogPosition& position) {
    const auto offset = static_cast<std::size_t>(position.offset);
    if (log.size() >= offset && std::string_view(log).substr(0, offset).ends_with(position.tail))
        return log.substr(offset);
    const auto seam = log.rfind(position.tail);
    return seam == std::string::npos ? log : log.substr(seam + position.tail.size());
}

Job remoteJob(const Target& target, const std::string& idOnTarget, JobState state) {
    return {
        .id = foreignJobId(target.name, idOnTarget), .target = target.name, .state = state, .idOnTarget = idOnTarget};
}

} // namespace pitwall
