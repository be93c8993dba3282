#include "core/targets/kubernetes/frozen_code.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/code/snapshot_store.h"
#include "core/code/source_files.h"
#include "core/targets/cluster/code_copy.h"

namespace pitwall {
namespace {

constexpr std::size_t largestConfigMap = 1'000'000;

} // namespace

std::string configMapOf(const CodeSnapshot& snapshot) {
    return "pitwall-code-" + snapshot.id();
}

std::string unpackingScript(const JobSpec& spec) {
    const CodeSnapshot& snapshot = spec.snapshot.value();
    // Of several pods that unpack at once, the first to rename its folder wins.
    return fmt::format(R"sh(live=$(cd {0} && pwd) && copy=$live/.pitwall/{1} || exit
if [ ! -d "$copy/code" ]; then
    mkdir -p "$copy" && echo '*' >"$live/.pitwall/.gitignore" && part=$(mktemp -d "$copy/XXXXXX") &&
        mkdir "$part/code" && tar -xzf {2}/code.tgz -C "$part/code" || exit
    mv "$part/code" "$copy" 2>/dev/null
    rm -rf "$part"
fi
cd "$copy/code" || exit
{3}mkdir -p {4} && cd {4} || exit
)sh",
                       pathToRoot(spec), snapshot.id(), codeMountPath, linkingScript,
                       shellQuoted('.' + spec.directory.substr(snapshot.original.size())));
}

void uploadCode(const ClusterDriver::Context& context, const CodeSnapshot& snapshot, const std::string& nameSpace) {
    std::string archive;
    const ToolOutput packed = runTool(
        context, {"tar", "-czf-", "--owner=0", "--group=0", "-C", snapshot.copy, "--null", "--no-recursion", "-T-"},
        join(filesOf(snapshot), std::string_view("\0", 1)), toolDeadline,
        [&](std::string_view piece) { return archive.append(piece).size() <= largestConfigMap; });
    if (archive.size() > largestConfigMap)
        refuseField(
            "freeze",
            fmt::format("its code is more than the 1 MB, compressed, that Kubernetes takes. The largest files are {}",
                        largestFiles(snapshot.copy, filesOf(snapshot))));
    if (packed.status != 0)
        refuseField("freeze", "its code cannot be packed: " + packed.complaint());
    const ToolOutput said = Kubectl(context).run(
        {"create", "configmap", configMapOf(snapshot), "--namespace", nameSpace, "--from-file=code.tgz=/dev/stdin"},
        archive);
    if (!hasReason(said.errors, "AlreadyExists"))
        Kubectl::expectSuccess(said);
}

void giveCodeToItsJobs(const ClusterDriver::Context& context, const CodeSnapshot& snapshot,
                       const std::string& nameSpace) {
    const Kubectl kubectl(context);
    Json owners = Json::array();
    for (const Json& job : kubectl.list(
             {"jobs", "--namespace", nameSpace, fmt::format("--selector={}={}", codeLabel, configMapOf(snapshot))}))
        owners.push_back({{"apiVersion", "batch/v1"},
                          {"kind", "Job"},
                          {"name", textAt(job, {"metadata", "name"})},
                          {"uid", textAt(job, {"metadata", "uid"})}});
    Kubectl::expectSuccess(kubectl.run({"patch", "configmap", configMapOf(snapshot), "--namespace", nameSpace,
                                        "--type=merge", "--patch-file=/dev/stdin"},
                                       Json{{"metadata", {{"ownerReferences", owners}}}}.dump()));
}

} // namespace pitwall
