#include "core/targets/kubernetes/manifest.h"

#include "core/base/field_reader.h"
#include "core/model/dask_worker.h"
#include "core/model/sweep.h"
#include "core/targets/cluster/api_json.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/kubernetes/frozen_code.h"

namespace pitwall {
namespace {

constexpr std::array v3ioVariables{"V3IO_API", "V3IO_USERNAME", "V3IO_ACCESS_KEY", "V3IO_FRAMESD"};
// Long enough for a laptop that is shut over a holiday to learn how its jobs ended.
constexpr std::chrono::seconds keptAfterFinishing = std::chrono::days(14);
// An image need not have bash.
constexpr std::string_view anyShell =
    R"sh(command -v bash >/dev/null && exec bash -c "$0" sh "$@"; exec sh -c "$0" sh "$@")sh";

std::vector<Mount> mountsOf(const JobSpec& spec) {
    std::vector<Mount> mounts;
    for (const std::string& text : spec.cluster.mounts)
        mounts.push_back(Mount::parse(text).orThrow());
    return mounts;
}

std::optional<Mount> v3ioMountOf(const JobSpec& spec) {
    const auto mounts = mountsOf(spec);
    const auto found = std::ranges::find(mounts, Mount::Kind::V3io, &Mount::kind);
    return found == mounts.end() ? std::nullopt : std::optional(*found);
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

/// Lower-case letters, digits and inner dashes.
std::string slugOf(std::string_view text) {
    constexpr std::size_t longest = 24;
    std::string slug;
    for (const char each : lowercased(text)) {
        const bool plain = (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9');
        if (slug.size() < longest && (plain || (!slug.empty() && !slug.ends_with('-'))))
            slug += plain ? each : '-';
    }
    return slug.empty() ? "job" : slug.substr(0, slug.size() - (slug.ends_with('-') ? 1 : 0));
}

/// A container sees only what is mounted, so without either of these it starts where its image does.
std::optional<std::string> directoryInContainer(const Target& target, const JobSpec& spec) {
    Target mounted;
    for (const Mount& mount : mountsOf(spec)) {
        if (mount.kind == Mount::Kind::HostPath || mount.kind == Mount::Kind::Nfs)
            mounted.mappings.push_back({mount.source, mount.path});
    }
    const auto mapped = mappedDirectory(target, spec);
    return mapped ? mapped : mappedDirectory(mounted, spec);
}

bool namesResource(const std::optional<std::string>& gpuType) {
    return gpuType && gpuType->find('/') != std::string::npos;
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
    if (resources.gpus > 0)
        json["limits"][namesResource(resources.gpuType) ? *resources.gpuType : "nvidia.com/gpu"] =
            std::to_string(resources.gpus);
    if (resources.tpus > 0)
        json["limits"]["google.com/tpu"] = std::to_string(resources.tpus);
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

OrderedJson containerFor(const Target& target, const RemoteBatch& submission, const ClusterRun& run) {
    const JobSpec& spec = submission.spec;
    const SweepPoint point(spec, run.position);
    auto words = point.arguments();
    const std::string before = (spec.snapshot ? unpackingScript(spec) : "") + preamble(target, {});
    if (point.usesShell())
        words = {"/bin/sh", "-c", std::string(anyShell), before + words.back()};
    else if (!before.empty())
        words.insert(words.begin(), {"/bin/sh", "-c", std::string(anyShell), before + R"(exec "$@")"});
    std::ranges::transform(words, words.begin(), literal);

    // Dask's images install extra packages in their entry point, which `command` would replace.
    OrderedJson container{
        {"name", "base"}, {"image", spec.cluster.image.value_or("")}, {spec.dask ? "args" : "command", words}};
    if (const auto directory = directoryInContainer(target, spec))
        container["workingDir"] = *directory;

    Environment variables = variablesOf(submission, run);
    if (spec.cluster.nameSpace && !spec.dask)
        setVariable(variables, "PITWALL_NAMESPACE", *spec.cluster.nameSpace);
    const bool usesSecret = !v3ioMountOf(spec).value_or(Mount()).source.empty();
    for (const std::string& entry : variables) {
        const std::string_view name = variableName(entry);
        if (!usesSecret || std::ranges::count(v3ioVariables, name) == 0)
            container["env"].push_back({{"name", name}, {"value", literal(entry.substr(name.size() + 1))}});
    }
    container["resources"] = resourcesOf(spec.resources);
    return container;
}

OrderedJson metadataOf(const JobSpec& spec, const std::string& name, const OrderedJson& labels) {
    OrderedJson metadata{{"name", name}, {"labels", labels}};
    if (spec.cluster.nameSpace)
        metadata["namespace"] = *spec.cluster.nameSpace;
    return metadata;
}

void addObjects(const Target& target, const RemoteBatch& submission, std::size_t index, OrderedJson& objects) {
    const JobSpec& spec = submission.spec;
    const std::string name = jobNameOf(submission, index);
    OrderedJson labels{{"app.kubernetes.io/managed-by", "pitwall"},
                       {"pitwall/class", spec.dask ? "dask" : "job"},
                       {"pitwall/name", slugOf(spec.dask ? spec.dask->name : batchName(spec))},
                       {runLabel, name}};
    if (spec.snapshot)
        labels[codeLabel] = configMapOf(*spec.snapshot);
    if (spec.dask)
        labels["pitwall/role"] = spec.dask->isScheduler ? "scheduler" : "worker";

    OrderedJson container = containerFor(target, submission, submission.runs[index]);
    OrderedJson volumes = OrderedJson::array();
    addVolumes(spec, container, volumes);
    OrderedJson pod{{"restartPolicy", "Never"},
                    {"terminationGracePeriodSeconds",
                     std::chrono::ceil<std::chrono::seconds>(spec.stopping.graceOrDefault()).count()},
                    {"containers", OrderedJson::array({container})},
                    {"volumes", volumes}};
    // The Job's own deadline would count the time in the queue.
    if (spec.timeLimit)
        pod["activeDeadlineSeconds"] = std::chrono::ceil<std::chrono::seconds>(*spec.timeLimit).count();
    if (spec.resources.gpuType && !namesResource(spec.resources.gpuType))
        pod["nodeSelector"]["nvidia.com/gpu.product"] = *spec.resources.gpuType;
    if (spec.nodeName())
        pod["nodeSelector"]["kubernetes.io/hostname"] = *spec.nodeName();

    objects.push_back({{"apiVersion", "batch/v1"},
                       {"kind", "Job"},
                       {"metadata", metadataOf(spec, name, labels)},
                       {"spec",
                        {{"backoffLimit", 0},
                         {"ttlSecondsAfterFinished", keptAfterFinishing.count()},
                         {"template", {{"metadata", {{"labels", labels}}}, {"spec", pod}}}}}});
    if (spec.dask && spec.dask->isScheduler)
        objects.push_back({{"apiVersion", "v1"},
                           {"kind", "Service"},
                           {"metadata", metadataOf(spec, daskServiceName(*spec.dask), labels)},
                           {"spec",
                            {{"selector", {{runLabel, name}}},
                             {"ports", OrderedJson::array({{{"name", "scheduler"}, {"port", daskPort}},
                                                           {{"name", "dashboard"}, {"port", daskWebPort}}})}}}});
}

std::string manifestOf(const Target& target, const std::vector<RemoteBatch>& submissions) {
    OrderedJson objects = OrderedJson::array();
    for (const RemoteBatch& submission : submissions) {
        for (std::size_t index = 0; index < submission.runs.size(); ++index)
            addObjects(target, submission, index, objects);
    }
    return jsonText(objects.size() == 1 ? objects.front()
                                        : OrderedJson{{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}});
}

} // namespace

std::string jobNameOf(const RemoteBatch& submission, std::size_t index) {
    return fmt::format("{}-{}-{}", slugOf(batchName(submission.spec)),
                       submission.token.substr(submission.token.find('-') + 1), index);
}

std::string daskServiceName(const DaskRole& role) {
    return fmt::format("pitwall-{}-{}", slugOf(role.name), role.id);
}

std::string manifestFor(const Target& target, const RemoteBatch& submission) {
    return manifestOf(target, {submission});
}

std::string fullManifestFor(const Target& target, const RemoteBatch& submission) {
    if (!submission.spec.dask || !submission.spec.dask->isScheduler)
        return manifestFor(target, submission);
    return manifestOf(target, {submission, {submission.token + 'w', daskWorker(submission.spec), submission.runs}});
}

JobSpec completeForKubernetes(JobSpec spec, const Environment& submitter) {
    if (spec.dask && !spec.cluster.image)
        spec.cluster.image = "daskdev/dask:latest";
    const Environment all = overlaid(submitter, spec.environment);
    if (!v3ioMountOf(spec) && !lookUp(all, "V3IO_ACCESS_KEY").value_or("").empty())
        spec.cluster.mounts.emplace_back("v3io");
    const auto mount = v3ioMountOf(spec);
    for (const std::string_view name : v3ioVariables) {
        if (const auto value = lookUp(all, name); value && mount && (mount->source.empty() || name == "V3IO_USERNAME"))
            setVariable(spec.environment, name, *value);
    }
    return spec;
}

std::vector<std::string> reviewForKubernetes(const Target& target, const JobSpec& spec) {
    requireUtf8(spec);
    if (!spec.cluster.image)
        refuseField("image", "a job on Kubernetes needs one; name it here or in the target's settings");
    if (const auto& type = spec.resources.gpuType; type && !std::ranges::all_of(split(*type, '/'), isPlainName))
        refuseField("gpu_type", fmt::format("'{}' is not a resource such as amd.com/gpu, nor a product label",
                                            abbreviated(*type, 60)));
    const auto directory = directoryInContainer(target, spec);
    if (directory && !directory->starts_with('/'))
        refuseField("worker_cwd", "a container's directory must be an absolute path");

    if (spec.freezes && !directory)
        refuseField("freeze",
                    "frozen code is unpacked on the volume that holds the job's directory, and no mount holds that");

    std::vector<std::string> warnings;
    if (const auto v3io = v3ioMountOf(spec)) {
        if (!lookUp(spec.environment, "V3IO_USERNAME"))
            refuseField("mount", "v3io needs a user; set V3IO_USERNAME");
        if (v3io->source.empty() && !lookUp(spec.environment, "V3IO_ACCESS_KEY"))
            refuseField("mount", "v3io needs V3IO_ACCESS_KEY, or a secret as in v3io:NAME");
        if (v3io->source.empty())
            warnings.emplace_back("v3io is mounted with your V3IO_ACCESS_KEY, which all who can read the namespace's "
                                  "pods can see. The mount v3io:SECRET avoids that.");
    }
    if (!directory && !spec.dask)
        warnings.push_back(fmt::format("No mount holds {}, so the job starts in its image's own directory.",
                                       abbreviated(spec.directory, 80)));
    return warnings;
}

} // namespace pitwall
