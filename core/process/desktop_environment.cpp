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

} // namespace pitwall
