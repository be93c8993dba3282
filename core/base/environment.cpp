#include "core/base/environment.h"

namespace pitwall {

namespace {

bool sets(std::string_view entry, std::string_view name) {
    return (entry.size() == name.size() || (entry.size() > name.size() && entry[name.size()] == '=')) &&
           entry.starts_with(name);
}

} // namespace

std::string_view variableName(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

std::optional<std::string> lookUp(const Environment& environment, std::string_view name) {
    for (const std::string& entry : environment) {
        if (entry.size() > name.size() && sets(entry, name))
            return entry.substr(name.size() + 1);
    }
    return std::nullopt;
}

void setVariable(Environment& environment, std::string_view name, std::string_view value) {
    unsetVariable(environment, name);
    environment.emplace_back(name).append("=").append(value);
}

void unsetVariable(Environment& environment, std::string_view name) {
    std::erase_if(environment, [&](const std::string& entry) { return sets(entry, name); });
}

Environment overlaid(Environment base, const Environment& overrides) {
    for (const std::string& entry : overrides) {
        unsetVariable(base, variableName(entry));
        base.push_back(entry);
    }
    return base;
}

} // namespace pitwall
