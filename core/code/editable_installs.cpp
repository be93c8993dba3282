#include "core/code/editable_installs.h"

#include "core/base/text.h"
#include "core/system/spawn.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace pitwall {
namespace {

constexpr std::size_t largestRead = 1 << 20;

std::set<std::string> prefixesFor(const JobSpec& spec, const Environment& environment) {
    std::set<std::string> prefixes{lookUp(environment, "HOME").value_or("") + "/.local", spec.directory + "/.venv"};
    if (spec.pythonEnvironment)
        prefixes.insert(*spec.pythonEnvironment);
    std::vector<std::string> programs{"python", "python3"};
    for (const std::string& word :
         split(join(spec.command, " ") + (spec.lines.empty() ? "" : spec.lines.front()), ' ')) {
        if (mentions(word, "/bin/"))
            prefixes.insert(absolutePath(word.substr(0, word.rfind("/bin/")), spec.directory));
    }
    for (const std::string& name : spec.pythonEnvironment ? std::vector<std::string>() : programs) {
        if (const auto path = findProgram(name, environment, spec.directory))
            prefixes.insert(parentDirectory(parentDirectory(*path)));
    }
    if (prefixes.contains("/usr"))
        prefixes.insert("/usr/local");
    return prefixes;
}

std::vector<std::string> packageFolders(const std::set<std::string>& prefixes) {
    std::vector<std::string> folders;
    for (const std::string& prefix : prefixes) {
        for (const std::string& version : listDirectory(prefix + "/lib")) {
            for (const char* name : {"site-packages", "dist-packages"}) {
                if (version.starts_with("python"))
                    folders.push_back(fmt::format("{}/lib/{}/{}", prefix, version, name));
            }
        }
    }
    return folders;
}

/// The folders from which it has Python import. A .pth file lists them, and a finder maps each package to its own.
std::vector<std::string> importPathsIn(const std::string& file) {
    const bool isFinder = file.ends_with(".py");
    std::vector<std::string> paths;
    for (const std::string& line : split(readFile(file, largestRead).valueOr(""), '\n')) {
        if (!isFinder && line.starts_with('/'))
            paths.emplace_back(trimmed(line));
        for (const std::string& quoted :
             isFinder&& line.starts_with("MAPPING") ? split(line, '\'') : std::vector<std::string>()) {
            if (quoted.starts_with('/'))
                paths.push_back(parentDirectory(quoted));
        }
    }
    return paths;
}

} // namespace

EditableInstalls findEditableInstalls(const JobSpec& spec, const Environment& environment, const std::string& root) {
    EditableInstalls found;
    std::set<std::string> editable;
    std::set<std::string> redirected;
    const auto packageOf = [](std::string_view file) {
        file.remove_prefix(file.starts_with("__editable__") ? 13 : std::min(file.find_first_not_of('_'), file.size()));
        return lowercased(file.substr(0, file.find_first_of("-.")));
    };
    for (const std::string& folder : packageFolders(prefixesFor(spec, environment))) {
        for (const std::string& name : listDirectory(folder)) {
            const std::string file = fmt::format("{}/{}", folder, name);
            if (name.ends_with(".dist-info") &&
                mentions(readFile(file + "/direct_url.json", largestRead).valueOr(""), "\"editable\""))
                editable.insert(packageOf(name));
            if (!name.ends_with(".pth") && !(name.starts_with("__editable__") && name.ends_with(".py")))
                continue;
            for (const std::string& listed : importPathsIn(file)) {
                std::error_code problem;
                const std::string path = std::filesystem::canonical(listed, problem);
                if (!(path + '/').starts_with(root + '/'))
                    continue;
                redirected.insert(packageOf(name));
                if (std::ranges::count(found.importPaths, path) == 0)
                    found.importPaths.push_back(path);
            }
        }
    }
    std::erase_if(editable, [&](const std::string& package) {
        return std::ranges::any_of(redirected, [&](const std::string& name) { return mentions(name, package); });
    });
    if (!editable.empty())
        found.warnings.push_back(
            fmt::format("These editable installs are not frozen, and later edits to them will reach the job: {}.",
                        abbreviated(fmt::format("{}", fmt::join(editable, ", ")), 200)));
    return found;
}

} // namespace pitwall
