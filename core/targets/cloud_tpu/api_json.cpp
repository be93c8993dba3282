#include "core/targets/cloud_tpu/api_json.h"

#include "core/base/json_codec.h"
#include "core/base/loose_json.h"
#include "core/targets/cloud_tpu/tpu_address.h"

namespace pitwall {
namespace {

constexpr std::size_t mostSymptoms = 20;

Json parseObject(std::string_view text) {
    Json json = codec::parse(text);
    if (!json.is_object())
        codec::refuse("an object", json);
    return json;
}

/// "STATE_UNSPECIFIED" and its like say no more than an absent field does.
std::optional<std::string> statedAt(const Json& object, const char* key) {
    const std::string text = textAt(object, {key});
    return text.empty() || text.ends_with("_UNSPECIFIED") ? std::nullopt : std::optional(text);
}

std::optional<TimePoint> timeAt(const Json& object, const char* key) {
    return parseRfc3339(textAt(object, {key}));
}

void addEndpoint(const Json& json, std::vector<TpuEndpoint>& endpoints) {
    const auto address = statedAt(json, "ipAddress");
    const auto port = parseInteger(statedAt(json, "port").value_or(""));
    if (address && isHostName(*address))
        endpoints.push_back({*address, port > 0 && port < 65536 ? static_cast<int>(*port) : defaultTpuPort});
}

TpuNode nodeFrom(const Json& json) {
    const Json& scheduling = at(json, {"schedulingConfig"});
    const auto apiVersion = statedAt(json, "apiVersion");
    TpuNode node{.name = statedAt(json, "name").value_or(""),
                 .state = statedAt(json, "state"),
                 .health = statedAt(json, "health"),
                 .healthDescription = statedAt(json, "healthDescription"),
                 .acceleratorType = statedAt(json, "acceleratorType"),
                 .runtimeVersion =
                     statedAt(json, json.contains("runtimeVersion") ? "runtimeVersion" : "tensorflowVersion"),
                 .symptoms = std::vector<TpuSymptom>(),
                 .preemptible = at(scheduling, {"preemptible"}) == true || at(scheduling, {"spot"}) == true,
                 .isVm = apiVersion ? std::optional(!apiVersion->starts_with("V1")) : std::nullopt,
                 .maintenanceAt = timeAt(at(json, {"upcomingMaintenance"}), "windowStartTime"),
                 .maintenanceOngoing = textAt(json, {"upcomingMaintenance", "maintenanceStatus"}) == "ONGOING",
                 .queuedResource = statedAt(json, "queuedResource"),
                 .multislice = at(json, {"multisliceNode"}) == true};
    for (const Json& symptom : listAt(json, {"symptoms"}))
        node.symptoms->push_back({statedAt(symptom, "symptomType").value_or("UNKNOWN"), timeAt(symptom, "createTime"),
                                  statedAt(symptom, "details"), statedAt(symptom, "workerId")});
    // A node collects them for its whole life. Running out of memory must not be crowded out by lesser ones.
    std::ranges::stable_sort(*node.symptoms, std::greater(), &TpuSymptom::time);
    std::map<std::string, std::size_t> seen;
    std::erase_if(*node.symptoms, [&](const TpuSymptom& symptom) { return ++seen[symptom.type] > mostSymptoms; });

    if (node.isReady()) {
        for (node.endpoints.emplace(); const Json& endpoint : listAt(json, {"networkEndpoints"}))
            addEndpoint(endpoint, *node.endpoints);
        if (node.endpoints->empty())
            addEndpoint(json, *node.endpoints);
    }
    return node;
}

} // namespace

TpuNode readNode(std::string_view json) {
    return nodeFrom(parseObject(json));
}

ApiPage readPage(std::string_view text) {
    const Json json = parseObject(text);
    ApiPage page{.nextToken = statedAt(json, "nextPageToken").value_or("")};
    for (const Json& node : listAt(json, {"nodes"}))
        page.nodes.push_back(nodeFrom(node));
    for (const Json& resource : listAt(json, {"queuedResources"})) {
        const Json& state = at(resource, {"state"});
        page.queued.push_back({statedAt(resource, "name").value_or(""), statedAt(state, "state"),
                               statedAt(at(state, {"failedData", "error"}), "message")});
    }
    for (const Json& location : listAt(json, {"unreachable"})) {
        if (location.is_string())
            page.unreachable.push_back(split(location.get<std::string>(), '/').back());
    }
    return page;
}

ApiOperation readOperation(std::string_view text) {
    const Json json = parseObject(text);
    const Json& error = at(json, {"error"});
    return {
        statedAt(json, "name").value_or(""), at(json, {"done"}) == true,
        error.is_object()
            ? std::optional(
                  statedAt(error, "message").value_or("error " + statedAt(error, "code").value_or("without a code")))
            : std::nullopt,
        statedAt(at(json, {"metadata"}), "statusDetail")};
}

std::optional<std::string> readErrorMessage(std::string_view body) {
    const auto json = tryCall([&] { return parseObject(body); });
    return json ? statedAt(at(*json, {"error"}), "message") : std::nullopt;
}

std::optional<std::string> readWorkerVersion(std::string_view json) {
    return statedAt(parseObject(json), "currentVersion");
}

TpuName readTpuConfig(std::string_view text) {
    const Json json = parseObject(text);
    return {statedAt(json, "project").value_or(""), statedAt(json, "zone").value_or(""),
            statedAt(json, "tpu_node_name").value_or("")};
}

} // namespace pitwall
