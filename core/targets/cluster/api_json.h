#pragma once

#include "core/base/loose_json.h"
#include "core/targets/cluster/tool.h"

// The JSON that goes to a cluster's API and comes from it.

namespace pitwall {

using OrderedJson = nlohmann::ordered_json;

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
