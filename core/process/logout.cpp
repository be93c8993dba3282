#include "core/process/logout.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <algorithm>
#include <map>

namespace pitwall {
namespace {

std::map<std::string, std::string> readLogindSettings(const std::string& root) {
    std::map<std::string, std::string> dropIns;
    for (const char* folder : {"/usr/lib", "/run", "/etc"}) {
        const std::string directory = root + folder + "/systemd/logind.conf.d/";
        for (const std::string& name : listDirectory(directory)) {
            if (name.ends_with(".conf"))
                dropIns[name] = directory + name;
        }
    }
    std::vector<std::string> files{root + "/usr/lib/systemd/logind.conf", root + "/etc/systemd/logind.conf"};
    for (const auto& [name, path] : dropIns)
        files.push_back(path);

    // Each distribution builds in its own defaults, and shows them only as comments in the stock file.
    std::map<std::string, std::string> settings;
    for (const std::string& path : files) {
        for (const std::string& line : split(readFile(path).valueOr(""), '\n')) {
            const auto parts = split(line, '=');
            if (parts.size() == 2 && line.starts_with('#'))
                settings.emplace(parts[0].substr(1), trimmed(parts[1]));
            else if (parts.size() == 2)
                settings[std::string(trimmed(parts[0]))] = trimmed(parts[1]);
        }
    }
    return settings;
}

bool logindKills(const std::string& user, const std::string& root) {
    auto settings = readLogindSettings(root);
    const auto lists = [&](const std::string& names) { return std::ranges::count(split(names, ' '), user) > 0; };
    settings.emplace("KillExcludeUsers", "root");
    if (lists(settings["KillExcludeUsers"]))
        return false;
    if (!settings["KillOnlyUsers"].empty())
        return lists(settings["KillOnlyUsers"]);
    const std::string kills = lowercased(settings["KillUserProcesses"]);
    return kills == "yes" || kills == "true" || kills == "on" || kills == "1";
}

} // namespace

std::optional<std::string> logoutWarning(const std::string& user, const std::string& root) {
    const auto cgroups = readFile(root + "/proc/self/cgroup");
    const auto isUnder = [&](std::string_view unit) { return cgroups && cgroups->find(unit) != std::string::npos; };
    if (isUnder("/user@") && !exists(root + "/var/lib/systemd/linger/" + user))
        return "Jobs will end when you log out of this machine. To keep them running, run: loginctl enable-linger";
    if (isUnder("/session-") && logindKills(user, root)) {
        return "Jobs will end when you log out, as this machine sets KillUserProcesses. To keep them running, run "
               "'loginctl enable-linger' and start Pitwall with 'systemd-run --user --scope pitwall'.";
    }
    return std::nullopt;
}

} // namespace pitwall
