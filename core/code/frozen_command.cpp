#include "core/code/frozen_command.h"

#include "core/base/shell_words.h"
#include "core/base/text.h"
#include "core/system/file.h"

#include <filesystem>

namespace pitwall {
namespace {

bool isCopiedFile(const CodeSnapshot& snapshot, const std::string& original) {
    std::error_code problem;
    const std::string copy = snapshot.inCopy(original);
    // What lies behind a link is the original's, such as an environment's python.
    return copy != original && std::filesystem::is_regular_file(copy, problem) &&
           std::filesystem::canonical(copy, problem)
               .string()
               .starts_with(std::filesystem::canonical(snapshot.copy, problem).string());
}

std::string pointedAtCopy(const CodeSnapshot& snapshot, std::string word) {
    if (isCopiedFile(snapshot, word))
        return snapshot.inCopy(word);
    // Within a script, a path that needs quotes could not be put in safely.
    if (shellQuoted(snapshot.copy) != snapshot.copy)
        return word;
    const std::string& root = snapshot.original;
    for (std::size_t at = word.find(root); at != std::string::npos; at = word.find(root, at + 1)) {
        const std::string path = word.substr(at, word.find_first_of(" \t\n\"';|&)", at + root.size()) - at);
        const std::string_view before = trimmed(std::string_view(word).substr(0, at));
        const bool beginsWord = at == 0 || mentions(" \t\n\"'=(", word.substr(at - 1, 1));
        const bool isEntered = (before == "cd" || before.ends_with(" cd")) && isDirectory(snapshot.inCopy(path));
        if (beginsWord && !before.ends_with('>') && (isEntered || isCopiedFile(snapshot, path)))
            word.replace(at, path.size(), snapshot.inCopy(path));
    }
    return word;
}

} // namespace

void pointAtSnapshot(const CodeSnapshot& snapshot, std::vector<std::string>& arguments, Environment& environment) {
    for (std::string& word : arguments)
        word = pointedAtCopy(snapshot, std::move(word));
    std::vector<std::string> paths;
    if (const auto own = lookUp(environment, "PYTHONPATH"); own && !own->empty())
        paths = split(*own, ':');
    paths.insert(paths.end(), snapshot.importPaths.begin(), snapshot.importPaths.end());
    for (std::string& path : paths)
        path = snapshot.inCopy(path);
    if (!paths.empty())
        setVariable(environment, "PYTHONPATH", join(paths, ":"));
}

} // namespace pitwall
