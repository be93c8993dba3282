#include "core/training/event_search.h"

#include "core/base/shell_script.h"
#include "core/base/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <sys/stat.h>

#include <deque>
#include <filesystem>

namespace pitwall {
namespace {

constexpr int deepestSearch = 8;
constexpr int mostFolders = 5000;
/// A folder with more holds a data set.
constexpr int mostEntriesOfAFolder = 5000;
constexpr int mostEntries = 100'000;

bool isEventFile(std::string_view name) {
    return mentions(name, "tfevents") && !name.ends_with(".profile-empty");
}

} // namespace

std::vector<std::string> eventFilesBelow(const std::string& folder) {
    namespace fs = std::filesystem;
    std::vector<std::string> found;
    std::deque<std::pair<std::string, int>> waiting{{folder, 0}};
    for (int folders = 0, entries = 0; !waiting.empty() && ++folders <= mostFolders && entries < mostEntries;
         waiting.pop_front()) {
        const auto [path, depth] = waiting.front();
        std::error_code problem;
        const int last = entries + mostEntriesOfAFolder;
        for (fs::directory_iterator entry(path, problem); entry != fs::end(entry) && ++entries < last;
             entry.increment(problem)) {
            const std::string name = entry->path().filename();
            if (isEventFile(name) && entry->is_regular_file(problem))
                found.push_back(entry->path());
            else if (depth < deepestSearch && !name.starts_with('.') && entry->is_directory(problem) &&
                     !isAmong(name, {"__pycache__", "site-packages", "node_modules", "conda-meta", "proc", "sys"}))
                waiting.emplace_back(entry->path(), depth + 1);
        }
    }
    return found;
}

std::vector<std::string> eventFilesOpenIn(int pid) {
    std::vector<std::string> found;
    const std::string folder = fmt::format("/proc/{}/fd/", pid);
    for (const std::string& descriptor : listDirectory(folder)) {
        struct stat link {};
        if (std::string path = readLink(folder + descriptor); isEventFile(fileName(path)) &&
                                                              lstat((folder + descriptor).c_str(), &link) == 0 &&
                                                              (link.st_mode & S_IWUSR) != 0)
            found.push_back(std::move(path));
    }
    return found;
}

bool isWrittenBy(std::string_view path, const std::set<int>& pids, TimePoint since, TimePoint until) {
    constexpr std::size_t secondsPart = 3;
    const auto parts = split(fileName(path), '.');
    const auto seconds = parts.size() > secondsPart ? parseInteger(parts[secondsPart]) : std::nullopt;
    if (seconds < since.time_since_epoch().count() / 1000 - 1 || seconds > until.time_since_epoch().count() / 1000 + 1)
        return false;
    for (std::size_t part = secondsPart + 2; part + 1 < parts.size(); ++part) {
        if (const auto pid = parseInteger(parts[part]); pid && pids.contains(static_cast<int>(*pid)))
            return true;
    }
    return false;
}

} // namespace pitwall
