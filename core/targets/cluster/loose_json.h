#pragma once

#include "core/targets/cluster/tool.h"

#include <nlohmann/json.hpp>

// Reading other programs' JSON, in which any field may be absent or of an unexpected type.

namespace pitwall {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

/// Null if any step is missing.
inline const Json& at(const Json& json, std::initializer_list<std::string_view> path) {
    static const Json missing;
    const Json* reached = &json;
    for (const std::string_view key : path) {
        const auto found = reached->find(key);
        if (found == reached->end())
            return missing;
        reached = &*found;
    }
    return *reached;
}

inline std::string textAt(const Json& json, std::initializer_list<std::string_view> path = {}) {
    const Json& value = at(json, path);
    return value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
}

inline std::optional<double> numberAt(const Json& json, std::initializer_list<std::string_view> path = {}) {
    const Json& value = at(json, path);
    return value.is_number() ? std::optional(std::clamp(value.get<double>(), -1e18, 1e18)) : std::nullopt;
}

inline std::optional<int> countAt(const Json& json, std::initializer_list<std::string_view> path = {}) {
    const auto number = numberAt(json, path);
    return number ? std::optional(static_cast<int>(std::clamp(*number, -1e9, 1e9))) : std::nullopt;
}

inline Json parsedAnswer(std::string_view text, std::string_view source) {
    Json json = Json::parse(text, nullptr, false);
    if (json.is_discarded())
        failWith(fmt::format("The answer from {} is not JSON: {}", source, abbreviated(text, 100)));
    return json;
}

inline std::string jsonText(const OrderedJson& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

/// JSON has no way to carry other bytes, and replacing them would run another command.
inline void requireUtf8(const JobSpec& spec) {
    std::string all = join(spec.command, " ") + join(spec.lines, " ") + join(spec.environment, " ");
    for (const Parameter& parameter : spec.parameters)
        all += join(parameter.values, " ");
    if (!isValidUtf8(all))
        throw ErrorException(badInput("this target takes only UTF-8 in commands, parameters and variables", "command"));
}

} // namespace pitwall
