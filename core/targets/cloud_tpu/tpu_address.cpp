#include "core/targets/cloud_tpu/tpu_address.h"

#include "core/base/field_reader.h"
#include "core/model/web_address.h"
#include "core/system/http.h"
#include "core/targets/cloud_tpu/api_json.h"

namespace pitwall {
namespace {

constexpr std::string_view directPrefix = "grpc://";
constexpr Duration metadataDeadline = std::chrono::seconds(3);

std::optional<std::string> nonEmpty(const Environment& environment, std::string_view name) {
    const auto value = lookUp(environment, name);
    return value && !value->empty() ? value : std::nullopt;
}

/// TPU_CONFIG also supplies what `choice` lacks.
std::string chosenName(TpuChoice& choice, const Environment& environment) {
    if (choice.names && choice.names->size() != 1)
        refuseField("", choice.names->empty() ? "At least one TPU must be specified."
                                              : "Using multiple TPUs in a single session is not yet implemented");
    if (choice.names)
        return choice.names->front();
    for (const char* variable : {"KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS", "TPU_NAME"}) {
        if (const auto name = nonEmpty(environment, variable))
            return *name;
    }
    const auto config = tryCall([&] { return readTpuConfig(nonEmpty(environment, "TPU_CONFIG").value_or("{}")); });
    if (!config)
        refuseField("", "TPU_CONFIG is not a JSON object: " + config.error().message);
    if (config->node.empty())
        refuseField("", "Please provide a TPU Name to connect to.");
    if (!choice.project && !config->project.empty())
        choice.project = config->project;
    if (!choice.zone && !config->zone.empty())
        choice.zone = config->zone;
    return config->node;
}

std::string askMetadata(const TpuChoice& choice, const Environment& environment, const char* field, const char* path) {
    const auto named = nonEmpty(environment, "GCE_METADATA_HOST");
    if (!named && !choice.askMetadata)
        refuseField(field,
                    "it is needed to find the TPU; on Compute Engine, --metadata asks the metadata server for it");
    const std::string host =
        named.value_or(nonEmpty(environment, "GCE_METADATA_IP").value_or("metadata.google.internal"));
    const HttpReply reply = httpExchange({.url = fmt::format("http://{}/computeMetadata/v1/{}", host, path),
                                          .headers = {"Metadata-Flavor: Google"},
                                          .deadline = metadataDeadline,
                                          .bypassProxy = true});
    if (reply.status != 200)
        throw ErrorException(
            failure(fmt::format("Cannot get the {} from the metadata server: {}", field,
                                reply.status == 0 ? reply.problem : fmt::format("it answered {}", reply.status))));
    return split(trimmed(reply.body), '/').back();
}

} // namespace

bool isHostName(std::string_view text) {
    return isCloudName(text.starts_with("::") ? '0' + std::string(text) : text);
}

Result<std::vector<TpuEndpoint>> parseEndpoints(std::string_view text) {
    std::vector<TpuEndpoint> endpoints;
    for (const std::string& entry : split(text, ',')) {
        std::string_view rest = trimmed(entry);
        rest.remove_prefix(rest.starts_with(directPrefix) ? directPrefix.size() : 0);
        const bool bracketed = rest.starts_with('[') && rest.find(']') != std::string_view::npos;
        const std::string_view host = bracketed ? rest.substr(1, rest.find(']') - 1) : rest.substr(0, rest.find(':'));
        rest.remove_prefix(host.size() + (bracketed ? 2 : 0));
        const auto port = rest.empty()            ? defaultTpuPort
                          : rest.starts_with(':') ? parseInteger(rest.substr(1))
                                                  : std::nullopt;
        if (!isHostName(host) || !port || *port < 1 || *port > highestPort)
            return badInput(fmt::format("'{}' is not an address like grpc://10.0.0.2:8470", abbreviated(entry, 60)));
        endpoints.push_back({std::string(host), static_cast<int>(*port)});
    }
    return endpoints;
}

Result<TpuAddress> resolveTpu(const TpuChoice& given, const Environment& environment) {
    return tryCall([&]() -> TpuAddress {
        TpuChoice choice = given;
        const std::string name = chosenName(choice, environment);
        if (name.starts_with(directPrefix))
            return DirectTpu{name, parseEndpoints(name).orThrow()};
        if (const auto full = TpuName::parse(name))
            return *full;
        const TpuName parts{
            choice.project ? *choice.project : askMetadata(choice, environment, "project", "project/project-id"),
            choice.zone ? *choice.zone : askMetadata(choice, environment, "zone", "instance/zone"), name};
        if (!TpuName::parse(parts.full()))
            refuseField("", fmt::format("'{}' cannot name a TPU; use letters, digits and dashes",
                                        abbreviated(parts.full(), 120)));
        return parts;
    });
}

} // namespace pitwall
