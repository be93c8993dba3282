#include "core/targets/cloud_tpu/api_json.h"

#include "core/base/json_codec.h"
#include "core/targets/cloud_tpu/tpu_address.h"

namespace pitwall {
namespace {

using Json = codec::Parsed;

constexpr std::size_t mostSymptoms = 20;

Json parseObject(std::string_view text) {
    Json json = codec::parse(text);
    if (!json.is_object())
        codec::refuse("an object", json);
    return json;
}

const Json& at(const Json& object, const char* key) {
    static const Json absent;
    const auto found = object.find(key);
    return found == object.end() ? absent : *found;
}

const Json& listAt(const Json& object, const char* key) {
    static const Json none = Json::array();
    return at(object, key).is_array() ? at(object, key) : none;
}

/// "STATE_UNSPECIFIED" and its like say no more than an absent field does.
std::optional<std::string> textAt(const Json& object, const char* key) {
    const Json& value = at(object, key);
    const std::string text = value.is_string()           ? value.get<std::string>()
                             : value.is_number_integer() ? value.dump()
                                                         : "";
    return text.empty() || text.ends_with("_UNSPECIFIED") ? std::nullopt : std::optional(text);
}

std::optional<TimePoint> timeAt(const Json& object, const char* key) {
    return parseRfc3339(textAt(object, key).value_or(""));
}

void addEndpoint(const Json& json, std::vector<TpuEndpoint>& endpoints) {
    const auto address = textAt(json, "ipAddress");
    const auto port = parseInteger(textAt(json, "port").value_or(""));
    if (address && isHostName(*address))
        endpoints.push_back({*address, port > 0 && port < 65536 ? static_cast<int>(*port) : defaultTpuPort});
}

TpuNode nodeFrom(const Json& json) {
    const Json& scheduling = at(json, "schedulingConfig");
    const auto apiVersion = textAt(json, "apiVersion");
    TpuNode node{.name = textAt(json, "name").value_or(""),
                 .state = textAt(json, "state"),
                 .health = textAt(json, "health"),
                 .healthDescription = textAt(json, "healthDescription"),
                 .acceleratorType = textAt(json, "acceleratorType"),
                 .runtimeVersion =
                     textAt(json, json.contains("runtimeVersion") ? "runtimeVersion" : "tensorflowVersion"),
                 .symptoms = std::vector<TpuSymptom>(),
                 .preemptible = at(scheduling, "preemptible") == true || at(scheduling, "spot") == true,
                 .isVm = apiVersion ? std::optional(!apiVersion->starts_with("V1")) : std::nullopt,
                 .maintenanceAt = timeAt(at(json, "upcomingMaintenance"), "windowStartTime")};
    for (const Json& symptom : listAt(json, "symptoms"))
        node.symptoms->push_back({textAt(symptom, "symptomType").value_or("UNKNOWN"), timeAt(symptom, "createTime"),
                                  textAt(symptom, "details"), textAt(symptom, "workerId")});
    // A node collects them for its whole life. Running out of memory must not be crowded out by lesser ones.
    std::ranges::stable_sort(*node.symptoms, std::greater(), &TpuSymptom::time);
    std::map<std::string, std::size_t> seen;
    std::erase_if(*node.symptoms, [&](const TpuSymptom& symptom) { return ++seen[symptom.type] > mostSymptoms; });

    if (node.isReady()) {
        for (node.endpoints.emplace(); const Json& endpoint : listAt(json, "networkEndpoints"))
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
    ApiPage page{.nextToken = textAt(json, "nextPageToken").value_or("")};
    for (const Json& node : listAt(json, "nodes"))
        page.nodes.push_back(nodeFrom(node));
    for (const Json& resource : listAt(json, "queuedResources")) {
        const Json& state = at(resource, "state");
        page.queued.push_back({textAt(resource, "name").value_or(""), textAt(state, "state"),
                               textAt(at(at(state, "failedData"), "error"), "message")});
    }
    for (const Json& location : listAt(json, "unreachable")) {
        if (location.is_string())
            page.unreachable.push_back(split(location.get<std::string>(), '/').back());
    }
    return page;
}

ApiOperation readOperation(std::string_view text) {
    const Json json = parseObject(text);
    const Json& error = at(json, "error");
    return {textAt(json, "name").value_or(""), at(json, "done") == true,
            error.is_object()
                ? std::optional(
                      textAt(error, "message").value_or("error " + textAt(error, "code").value_or("without a code")))
                : std::nullopt,
            textAt(at(json, "metadata"), "statusDetail")};
}

std::optional<std::string> readErrorMessage(std::string_view body) {
    const auto json = tryCall([&] { return parseObject(body); });
    return json ? textAt(at(*json, "error"), "message") : std::nullopt;
}

std::optional<std::string> readWorkerVersion(std::string_view json) {
    return textAt(parseObject(json), "currentVersion");
}

TpuName readTpuConfig(std::string_view text) {
    const Json json = parseObject(text);
    return {textAt(json, "project").value_or(""), textAt(json, "zone").value_or(""),
            textAt(json, "tpu_node_name").value_or("")};
}

} // namespace pitwall
