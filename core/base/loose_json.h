#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

// Reading other programs' JSON, in which any field may be absent or of an unexpected type.

namespace pitwall {

using Json = nlohmann::json;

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

/// Empty unless it is a list.
inline const Json& listAt(const Json& json, std::initializer_list<std::string_view> path) {
    static const Json none = Json::array();
    const Json& value = at(json, path);
    return value.is_array() ? value : none;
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

} // namespace pitwall
