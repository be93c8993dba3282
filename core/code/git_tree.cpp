#include "core/code/git_tree.h"

#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/system/spawn.h"

#include <fmt/format.h>

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace pitwall {
namespace {

constexpr Duration gitPatience = std::chrono::seconds(45);
constexpr std::size_t largestOutput = 64 * mebibyte;
constexpr Bytes largestHashed = mebibyte;

/// What follows that many words of a record.
std::string pathAfter(std::string_view record, int words) {
    for (; words > 0; --words)
        record.remove_prefix(record.find(' ') + 1);
    return std::string(record.ends_with('/') ? record.substr(0, record.size() - 1) : record);
}

} // namespace

std::optional<GitTree> GitTree::around(const std::string& folder, const Environment& environment,
                                       std::stop_token stop) {
    std::error_code problem;
    for (auto root = std::filesystem::canonical(folder, problem); root.has_relative_path(); root = root.parent_path()) {
        if (!exists(root / ".git"))
            continue;
        GitTree tree;
        tree.m_root = root;
        tree.m_stop = std::move(stop);
        // Those of a hook would point it at another tree.
        tree.m_environment = environment;
        for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"})
            unsetVariable(tree.m_environment, name);
        return tree;
    }
    return std::nullopt;
}

std::string GitTree::output(std::vector<std::string> arguments) const {
    // A look must never keep the user's own git from its lock.
    arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
    const Fd errors(memfd_create("git", MFD_CLOEXEC));
    std::string text;
    const ProgramOutput ran =
        runToEnd({.program = findProgram("git", m_environment, "/").orThrow(),
                  .arguments = std::move(arguments),
                  .environment = m_environment,
                  .directory = m_root,
                  .errors = errors.get()},
                 gitPatience, m_stop, [&](std::string_view piece) { return text.append(piece).size() < largestOutput; })
            .orThrow();
    if (ran.exitCode != 0)
        throw ErrorException(failure(fmt::format("git cannot read {}: {}", m_root,
                                                 ran.exitCode ? abbreviated(trimmed(readAt(errors.get(), 0, 4096)), 300)
                                                              : "it took too long, or listed too much")));
    return text;
}

TreeStatus GitTree::status(bool isThorough) const {
    TreeStatus status;
    const std::string listed =
        output({"status", "--porcelain=v2", "-z", "--branch", "--no-renames", "--no-ahead-behind",
                isThorough ? "--untracked-files=all" : "--untracked-files=normal",
                isThorough ? "--ignored=matching" : "--ignored=no"});
    for (const std::string& record : split(listed, '\0')) {
        if (record.starts_with("# branch.oid ") && !record.ends_with(')'))
            status.commit = pathAfter(record, 2);
        else if (record.starts_with("1 ") || record.starts_with("u "))
            status.edited.push_back(pathAfter(record, record.front() == '1' ? 8 : 10));
        else if (record.starts_with("? "))
            status.untracked.push_back(pathAfter(record, 1));
        else if (record.starts_with("! "))
            status.ignored.push_back(pathAfter(record, 1));
    }
    return status;
}

std::vector<std::string> GitTree::trackedFiles() const {
    auto files = split(output({"ls-files", "-z"}), '\0');
    files.pop_back();
    // A file in a merge is listed for each side.
    files.erase(std::unique(files.begin(), files.end()), files.end());
    return files;
}

CodeState GitTree::codeIn(const TreeStatus& status) const {
    std::vector<std::string> files = status.edited;
    std::ranges::copy_if(status.untracked, std::back_inserter(files), isSourceFile);
    return {.commit = status.commit,
            .dirty = !files.empty(),
            .editedFiles = static_cast<int>(files.size()),
            .edits = files.empty() ? std::nullopt : std::optional(hashOfFiles(m_root, files))};
}

std::string hashOfFiles(const std::string& root, const std::vector<std::string>& files) {
    std::uint64_t hash = 0;
    for (const std::string& name : files) {
        const std::string path = fmt::format("{}/{}", root, name);
        struct stat about {};
        lstat(path.c_str(), &about);
        const std::string content =
            !S_ISREG(about.st_mode) ? readLink(path)
            : about.st_size <= largestHashed
                ? readFile(path).valueOr("")
                : fmt::format("{} {} {}", about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
        hash =
            stableHash(fmt::format("{} {} {} {}", hash, name, about.st_mode & (S_IFMT | S_IXUSR), stableHash(content)));
    }
    return fmt::format("{:016x}", hash);
}

bool isSourceFile(std::string_view path) {
    return isAmong(path.substr(std::min(path.rfind('.'), path.size())),
                   {".py", ".sh", ".yaml", ".yml", ".toml", ".gin", ".cu", ".cpp", ".c", ".h", ".jl", ".R", ".lua"});
}

} // namespace pitwall
