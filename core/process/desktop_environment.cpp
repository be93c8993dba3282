#include "core/process/desktop_environment.h"

#include "core/base/text.h"
#include "core/system/spawn.h"

#include <algorithm>

namespace pitwall {

Environment withLoginPath(Environment environment) {
    // Interactive as well, because that is where conda and pyenv put themselves. The marker tells our line from
    // whatever the start-up files print, and printenv reads the same in every shell.
    constexpr std::string_view marker = "pitwall-path-follows\n";
    const std::string shell = lookUp(environment, "SHELL").value_or("/bin/sh");
    const auto output =
        runToEnd({.program = shell,
                  .arguments = {shell, "-l", "-i", "-c", "echo pitwall-path-follows; /usr/bin/printenv PATH"},
                  .environment = environment},
                 std::chrono::seconds(5));
    const auto start = output ? output->text.rfind(marker) : std::string::npos;
    if (start == std::string::npos)
        return environment;

    auto folders = split(split(output->text.substr(start + marker.size()), '\n').front(), ':');
    for (const std::string& inherited : split(lookUp(environment, "PATH").value_or(""), ':')) {
        if (std::ranges::count(folders, inherited) == 0)
            folders.push_back(inherited);
    }
    std::erase(folders, "");
    setVariable(environment, "PATH", join(folders, ":"));
    return environment;
}

Environment withoutBundle(Environment environment, const std::string& programDirectory) {
    const std::string bundle = lookUp(environment, "APPDIR").value_or("");
    const auto isInside = [&](const std::string& path) { return path == bundle || path.starts_with(bundle + '/'); };
    if (bundle.empty() || !isInside(programDirectory))
        return environment;

    for (const char* name : {"APPIMAGE", "ARGV0", "OWD"})
        unsetVariable(environment, name);
    Environment cleaned;
    for (const std::string& entry : environment) {
        const std::string_view name = variableName(entry);
        auto parts = split(entry.substr(std::min(entry.size(), name.size() + 1)), ':');
        if (std::erase_if(parts, isInside) == 0) {
            cleaned.push_back(entry);
            continue;
        }
        std::erase(parts, "");
        if (!parts.empty())
            setVariable(cleaned, name, join(parts, ":"));
    }
    return cleaned;
}

} // namespace pitwall
