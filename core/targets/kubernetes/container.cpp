#include "core/targets/kubernetes/container.h"

#include "core/model/sweep.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/kubernetes/frozen_code.h"
#include "core/targets/kubernetes/manifest.h"
#include "core/targets/kubernetes/placement.h"

namespace pitwall {
namespace {

constexpr int rendezvousPort = 29500;
// An image need not have bash.
constexpr std::string_view anyShell =
    R"sh(command -v bash >/dev/null && exec bash -c "$0" sh "$@"; exec sh -c "$0" sh "$@")sh";
constexpr std::string_view supervisingShell =
    R"sh(PITWALL_ATTEMPT=$((PITWALL_ATTEMPT + ${PITWALL_FAILURES:-0} + ${PITWALL_EVICTIONS:-0}))
"$@" &
main=$! stopped=
trap 'stopped=yes; kill "$main"' TERM
wait "$main"; status=$?
[ -n "$stopped" ] || exit "$status"
wait "$main" && exit 143)sh";

std::vector<Mount> mountsOf(const JobSpec& spec) {
    std::vector<Mount> mounts;
    for (const std::string& text : spec.cluster.mounts)
        mounts.push_back(Mount::parse(text).orThrow());
    return mounts;
}

/// Kubernetes itself expands $(NAME) and $$ in commands and variables.
std::string literal(std::string_view text) {
    std::string escaped;
    for (std::size_t index = 0; index < text.size(); ++index) {
        const std::string_view rest = text.substr(index);
        escaped.append(rest.starts_with("$$") || rest.starts_with("$(") ? 2 : 1, text[index]);
    }
    return escaped;
}

OrderedJson resourcesOf(const Resources& resources) {
    OrderedJson json = OrderedJson::object();
    for (const auto& [key, amounts] :
         {std::pair("requests", resources.requests), std::pair("limits", resources.limits)}) {
        if (amounts.cpus)
            json[key]["cpu"] = fmt::format("{}", *amounts.cpus);
        if (amounts.memoryBytes)
            json[key]["memory"] = bytesText(*amounts.memoryBytes);
    }
    if (const int count = resources.gpus + resources.tpus; count > 0)
        json["limits"][acceleratorResourceOf(resources)] = std::to_string(count);
    return json;
}

void addVolumes(const JobSpec& spec, OrderedJson& container, OrderedJson& volumes) {
    const auto attach = [&](const std::string& name, const std::string& path) -> OrderedJson& {
        return container["volumeMounts"].emplace_back(OrderedJson{{"name", name}, {"mountPath", path}});
    };
    const auto mounts = mountsOf(spec);
    for (const Mount& mount : mounts) {
        OrderedJson volume{
            {"name", mount.kind == Mount::Kind::V3io ? "v3io" : fmt::format("mount-{}", volumes.size())}};
        OrderedJson& attached = attach(volume["name"], mount.path);
        if (mount.readOnly)
            attached["readOnly"] = true;

        if (mount.kind == Mount::Kind::HostPath) {
            volume["hostPath"] = {{"path", mount.source}};
        } else if (mount.kind == Mount::Kind::Nfs) {
            volume["nfs"] = {{"server", mount.server}, {"path", mount.source}};
        } else if (mount.kind == Mount::Kind::Claim) {
            volume["persistentVolumeClaim"] = {{"claimName", mount.source}};
        } else {
            attached["subPath"] = "";
            attach("v3io", "/User")["subPath"] = "users/" + lookUp(spec.environment, "V3IO_USERNAME").value_or("");
            volume["flexVolume"] = {{"driver", "v3io/fuse"}};
            if (mount.source.empty())
                volume["flexVolume"]["options"]["accessKey"] = lookUp(spec.environment, "V3IO_ACCESS_KEY").value_or("");
            else
                volume["flexVolume"]["secretRef"]["name"] = mount.source;
        }
        volumes.push_back(std::move(volume));
    }
    if (spec.snapshot) {
        attach("code", std::string(codeMountPath));
        volumes.push_back({{"name", "code"}, {"configMap", {{"name", configMapOf(*spec.snapshot)}}}});
    }
    // A container's own /dev/shm is 64 MiB, on which PyTorch's data loaders die of a bus error.
    if (std::ranges::count(mounts, "/dev/shm", &Mount::path) == 0) {
        attach("shm", "/dev/shm");
        volumes.push_back({{"name", "shm"}, {"emptyDir", {{"medium", "Memory"}}}});
    }
}

OrderedJson annotationVariable(const char* name, std::string_view annotation) {
    return {{"name", name},
            {"valueFrom", {{"fieldRef", {{"fieldPath", fmt::format("metadata.annotations['{}']", annotation)}}}}}};
}

/// torchrun takes its options from the PET_ variables.
Environment rendezvousVariables(const RemoteBatch& submission, std::size_t index) {
    const JobSpec& spec = submission.spec;
    const std::string master = fmt::format("{}-0.{}", jobNameOf(submission, index), serviceNameOf(submission, index));
    const std::string port = lookUp(spec.environment, "MASTER_PORT").value_or(std::to_string(rendezvousPort));
    Environment variables{"MASTER_ADDR=" + master,
                          "PET_MASTER_ADDR=" + master,
                          "MASTER_PORT=" + port,
                          "PET_MASTER_PORT=" + port,
                          fmt::format("PET_NNODES={}", spec.cluster.nodes),
                          fmt::format("WORLD_SIZE={}", spec.cluster.nodes)};
    if (spec.resources.gpus > 0)
        setVariable(variables, "PET_NPROC_PER_NODE", std::to_string(spec.resources.gpus));
    return variables;
}

OrderedJson variablesFor(const RemoteBatch& submission, std::size_t index) {
    const JobSpec& spec = submission.spec;
    const bool spansNodes = spec.cluster.nodes > 1;
    Environment variables = overlaid(spansNodes ? rendezvousVariables(submission, index) : Environment(),
                                     variablesOf(submission, submission.runs[index]));
    if (spec.cluster.nameSpace && !spec.dask)
        setVariable(variables, "PITWALL_NAMESPACE", *spec.cluster.nameSpace);
    OrderedJson list = OrderedJson::array();
    const bool usesSecret = !v3ioMountOf(spec).value_or(Mount()).source.empty();
    for (const std::string& entry : variables) {
        const std::string_view name = variableName(entry);
        if (!usesSecret || std::ranges::count(v3ioVariables, name) == 0)
            list.push_back({{"name", name}, {"value", literal(entry.substr(name.size() + 1))}});
    }
    for (const char* name : {"RANK", "NODE_RANK", "PET_NODE_RANK"}) {
        if (spansNodes && !lookUp(variables, name))
            list.push_back(annotationVariable(name, completionIndexKey));
    }
    if (isSupervised(submission)) {
        list.push_back(annotationVariable("PITWALL_FAILURES", failureCountKey));
        list.push_back(annotationVariable("PITWALL_EVICTIONS", ignoredCountKey));
    }
    return list;
}

} // namespace

std::optional<std::string> directoryInContainer(const Target& target, const JobSpec& spec) {
    Target mounted;
    for (const Mount& mount : mountsOf(spec)) {
        if (mount.kind == Mount::Kind::HostPath || mount.kind == Mount::Kind::Nfs)
            mounted.mappings.push_back({mount.source, mount.path});
    }
    const auto mapped = mappedDirectory(target, spec);
    return mapped ? mapped : mappedDirectory(mounted, spec);
}

std::optional<Mount> v3ioMountOf(const JobSpec& spec) {
    const auto mounts = mountsOf(spec);
    const auto found = std::ranges::find(mounts, Mount::Kind::V3io, &Mount::kind);
    return found == mounts.end() ? std::nullopt : std::optional(*found);
}

bool isSupervised(const RemoteBatch& submission) {
    return !submission.spec.dask && (submission.retries > 0 || submission.spec.cluster.requeues == true);
}

OrderedJson containerFor(const Target& target, const RemoteBatch& submission, std::size_t index, OrderedJson& volumes) {
    const JobSpec& spec = submission.spec;
    const SweepPoint point(spec, submission.runs[index].position);
    auto words = argumentsOnCluster(spec, point);
    const std::string before = (spec.snapshot ? unpackingScript(spec) : "") + preamble(target, {});
    if (point.usesShell())
        words = {"/bin/sh", "-c", std::string(anyShell), before + words.back()};
    else if (!before.empty())
        words.insert(words.begin(), {"/bin/sh", "-c", std::string(anyShell), before + R"(exec "$@")"});
    if (isSupervised(submission))
        words.insert(words.begin(), {"/bin/sh", "-c", std::string(supervisingShell), "sh"});
    std::ranges::transform(words, words.begin(), literal);

    // Dask's images install extra packages in their entry point, which `command` would replace.
    OrderedJson container{
        {"name", "base"}, {"image", spec.cluster.image.value_or("")}, {spec.dask ? "args" : "command", words}};
    if (const auto directory = directoryInContainer(target, spec))
        container["workingDir"] = *directory;

    container["env"] = variablesFor(submission, index);
    container["resources"] = resourcesOf(spec.resources);
    if (spec.cluster.restricted)
        container["securityContext"] = {{"allowPrivilegeEscalation", false}, {"capabilities", {{"drop", {"ALL"}}}}};
    addVolumes(spec, container, volumes);
    return container;
}

} // namespace pitwall
