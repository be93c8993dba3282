#include "core/code/output_folders.h"

#include "core/base/text.h"
#include "core/code/git_tree.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <sys/stat.h>

#include <map>
#include <set>

namespace pitwall {
namespace {

constexpr std::size_t largestSearched = 256 * 1024;

/// Templates for .gitignore name these, and scripts use the same words for other things.
bool isPackagingFolder(std::string_view name) {
    return isAmong(name, {"build",  "dist",   "lib",       "lib64", "env",      "venv",        "var",
                          "parts",  "target", "instance",  "cover", "site",     "share",       "eggs",
                          "wheels", "sdist",  "downloads", "ENV",   "MANIFEST", "__pycache__", "bin"});
}

/// As a path's first part, or as a whole string or argument.
bool mentionsFolder(std::string_view text, std::string_view name) {
    for (std::size_t at = text.find(name, 1); at != std::string_view::npos; at = text.find(name, at + 1)) {
        const char before = text[at - 1];
        const char after = at + name.size() < text.size() ? text[at + name.size()] : '\n';
        if ((after == '/' && mentions("\"' =/\n>", {&before, 1})) ||
            (mentions("\"'", {&after, 1}) && mentions("\"'/", {&before, 1})) ||
            (mentions(" =", {&before, 1}) && mentions("\n;", {&after, 1})))
            return true;
    }
    return false;
}

} // namespace

std::vector<std::string> makeOutputFolders(const JobSpec& spec, const CodeSnapshot& snapshot,
                                           const std::string& directory, const std::vector<std::string>& files) {
    // By the name that a script would use.
    std::map<std::string, std::string> missing;
    for (const std::string& base : std::set{snapshot.original, directory}) {
        for (const std::string& line : split(readFile(base + "/.gitignore").valueOr(""), '\n')) {
            std::string_view name = trimmed(line);
            for (const std::string_view end : {"/**", "/*", "/"})
                name.remove_suffix(name.ends_with(end) ? end.size() : 0);
            const bool isAnchored = mentions(name, "/");
            name.remove_prefix(name.starts_with('/') ? 1 : 0);
            const std::string path = fmt::format("{}/{}", isAnchored ? base : directory, name);
            if (!name.empty() && name.find_first_of("#!*?[\\.") == std::string_view::npos && !isPackagingFolder(name) &&
                !exists(snapshot.inCopy(path)))
                missing.emplace(name, path);
        }
    }

    std::vector<std::string> made;
    const auto search = [&](std::string_view text) {
        std::erase_if(missing, [&](const auto& entry) {
            const auto& [name, path] = entry;
            const bool isWanted = mentionsFolder(text, name) && (mkdir(path.c_str(), 0777) == 0 || isDirectory(path));
            if (isWanted)
                made.push_back(path.substr(snapshot.original.size() + 1));
            return isWanted;
        });
    };
    std::string command = ' ' + join(spec.command, "\n ") + '\n' + join(spec.lines, "\n ");
    for (const Parameter& parameter : spec.parameters)
        command += "\n " + parameter.values.front();
    search(command);
    for (const std::string& file : files) {
        if (!missing.empty() && isSourceFile(file))
            search(readFile(snapshot.copy + '/' + file, largestSearched).valueOr(""));
    }
    return made;
}

} // namespace pitwall
