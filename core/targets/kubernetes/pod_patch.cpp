#include "core/targets/kubernetes/pod_patch.h"

#include "core/base/field_reader.h"
#include "core/input/json_document.h"

#include <sstream>

namespace pitwall {
namespace {

OrderedJson podFrom(OrderedJson pod) {
    pod["apiVersion"] = "v1";
    pod["kind"] = "Pod";
    pod["metadata"]["name"] = "pod";
    return pod;
}

/// One for each of the objects, which follow each other as text.
std::vector<OrderedJson> patched(const ClusterDriver::Context& context, const std::string& objects,
                                 const std::string& patch, std::string_view type) {
    ToolOutput said = runTool(context,
                              {"kubectl", "patch", "--local", "--filename=-", "--output=json",
                               fmt::format("--type={}", type), "--patch=" + patch},
                              objects);
    if (said.status != 0) {
        // It quotes the whole patch ahead of the line at fault.
        if (const auto cause = said.errors.rfind("yaml: "); cause != std::string::npos)
            said.errors.erase(0, cause);
        refuseField("pod_patch", "kubectl cannot apply it: " + said.complaint());
    }
    std::vector<OrderedJson> all;
    for (std::istringstream text(said.out); text >> std::ws, !text.eof();)
        text >> all.emplace_back();
    return all;
}

[[noreturn]] void refuseTakeover(std::string_view what) {
    refuseField("pod_patch", fmt::format("{} is Pitwall's to set, as it follows the job by that", what));
}

void refuseDirectives(const Json& json) {
    if (isAmong(textAt(json, {"$patch"}), {"replace", "delete"}) || json.contains("$retainKeys"))
        refuseField("pod_patch", "$patch and $retainKeys would remove what Pitwall follows the job by");
}

void checkBookkeeping(const Json& patch) {
    for (const auto& item : patch.items()) {
        if (!isAmong(item.key(), {"apiVersion", "kind", "metadata", "spec"}))
            refuseField("pod_patch", fmt::format("'{}' is not part of a pod; put it under spec or metadata",
                                                 abbreviated(item.key(), 40)));
    }
    for (const Json* part : {&at(patch, {"spec"}), &at(patch, {"metadata"}), &at(patch, {"metadata", "labels"})})
        refuseDirectives(*part);
    for (const auto& label : at(patch, {"metadata", "labels"}).items()) {
        if (label.key().starts_with("pitwall/") || isAmong(label.key(), {"app.kubernetes.io/managed-by", "job-name"}))
            refuseTakeover("the label " + printable(label.key()));
    }
    if (at(patch, {"spec"}).contains("restartPolicy") && textAt(patch, {"spec", "restartPolicy"}) != "Never")
        refuseTakeover("restartPolicy");
    for (const Json& container : listAt(patch, {"spec", "containers"})) {
        refuseDirectives(container);
        const bool isOurs = textAt(container, {"name"}) == "base";
        if (!isOurs && !container.contains("image"))
            refuseField("pod_patch", "the job's container is named base, and any other needs an image");
        for (const char* key : {"command", "args"}) {
            if (isOurs && container.contains(key))
                refuseTakeover(fmt::format("the {} of the container base", key));
        }
    }
}

} // namespace

Json readPodPatch(const ClusterDriver::Context& context, const std::string& text) {
    // kubectl takes neither comments nor trailing commas in JSON.
    const auto document = parseJsonDocument(text);
    // A merge into an object of no known kind gives the patch back as JSON.
    const auto read = patched(context, R"({"apiVersion": "patch/v1", "kind": "Patch", "metadata": {"name": "pod"}})",
                              document ? document->toJson() : text, "merge");
    if (read.size() != 1)
        refuseField("pod_patch", "it is not one object of YAML or JSON");
    Json patch = Json::parse(read.front().dump());
    if (at(patch, {"spec", "template"}).is_object()) {
        for (const auto& item : patch["spec"].items()) {
            if (item.key() != "template")
                refuseTakeover("the Job's " + printable(item.key()));
        }
        patch = Json(patch["spec"]["template"]);
    }
    checkBookkeeping(patch);
    patch.erase("apiVersion");
    patch.erase("kind");
    return patch;
}

void applyPodPatch(const ClusterDriver::Context& context, const std::string& text, OrderedJson& objects) {
    const std::string patch = readPodPatch(context, text).dump();
    std::vector<OrderedJson*> templates;
    std::string pods;
    for (OrderedJson& object : objects) {
        if (object["kind"] == "Job")
            pods += jsonText(podFrom(*templates.emplace_back(&object["spec"]["template"]))) + '\n';
    }
    const auto merged = patched(context, pods, patch, "strategic");
    if (merged.size() != templates.size())
        failWith("kubectl did not give the patched pods back");
    for (std::size_t index = 0; index < merged.size(); ++index) {
        OrderedJson& pod = *templates[index];
        pod["spec"] = merged[index].at("spec");
        for (const char* key : {"labels", "annotations"})
            pod["metadata"][key] = merged[index].at("metadata").value(key, OrderedJson::object());
    }
}

} // namespace pitwall
