#include "core/targets/cluster/driver.h"

#include "core/model/sweep.h"
#include "core/system/http.h"

namespace pitwall {

std::string ClusterDriver::Context::origin() const {
    return fmt::format("pitwall-{:06x}", stableHash(target.name + paths.directory) >> 40);
}

void Credentials::takeFrom(const Environment& environment) {
    const std::lock_guard lock(m_mutex);
    for (const char* name : {"SSH_AUTH_SOCK", "KRB5CCNAME", "RAY_AUTH_TOKEN", "RAY_JOB_HEADERS"}) {
        if (const auto value = lookUp(environment, name))
            setVariable(m_variables, name, *value);
    }
}

Environment Credentials::variables() const {
    const std::lock_guard lock(m_mutex);
    return m_variables;
}

JobSpec specOn(const TargetType& type, const Target& target, JobSpec spec, const Environment& submitter,
               const Site& site) {
    if (type.complete)
        return type.complete(std::move(spec), target, submitter, site);
    spec.cluster = spec.cluster.over(target.defaults);
    return spec;
}

Autonomy autonomyFor(const TargetType& type, const JobSpec& spec) {
    return type.autonomy ? type.autonomy(spec) : Autonomy();
}

int capThere(const TargetType& type, const JobSpec& spec) {
    return spec.maxParallel > 0 && autonomyFor(type, spec).caps && runCount(spec) <= mostRunsAtOnce ? spec.maxParallel
                                                                                                    : 0;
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

std::optional<std::string> ClusterDriver::Context::tokenIn(std::string_view name) const {
    const std::string own = origin() + '-';
    const std::string_view stem = std::string_view(own).substr(own.find('-'));
    const auto start = name.rfind(stem);
    if (start == std::string_view::npos)
        return std::nullopt;
    name.remove_prefix(start + stem.size());
    return own + std::string(name.substr(0, name.find('-')));
}

std::string prometheusBody(int status, std::string body) {
    if (status != 200 && !body.starts_with('{'))
        throw ErrorException(failure(fmt::format("it answers with HTTP status {}{}", status,
                                                 status == 401 || status == 403 ? ", so it wants a sign-in" : "")));
    return body;
}

std::string askPrometheusDirectly(const ClusterDriver::Context& context, const std::string& path) {
    HttpReply reply =
        HttpStream({.url = context.target.prometheus.value() + path, .deadline = PrometheusQuery::patience},
                   context.stop)
            .next(PrometheusQuery::largestAnswer + 1);
    if (reply.status == 0)
        throw ErrorException(failure(reply.problem));
    return prometheusBody(reply.status, std::move(reply.body));
}

Job remoteJob(const Target& target, const std::string& idOnTarget, JobState state) {
    return {
        .id = foreignJobId(target.name, idOnTarget), .target = target.name, .state = state, .idOnTarget = idOnTarget};
}

} // namespace pitwall
