#include "core/code/source_files.h"

#include "core/base/field_reader.h"
#include "core/system/file.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

namespace pitwall {
namespace {

constexpr Bytes largestSnapshot = 256 * mebibyte;
constexpr std::size_t mostFilesInSnapshot = 100'000;
constexpr std::size_t mostNamedAsLargest = 5;

bool isFolderItself(const std::string& path) {
    struct stat about {};
    return lstat(path.c_str(), &about) == 0 && S_ISDIR(about.st_mode);
}

Bytes sizeOfFile(const std::string& root, const std::string& path) {
    struct stat about {};
    return lstat(fmt::format("{}/{}", root, path).c_str(), &about) == 0 ? about.st_size : 0;
}

} // namespace

std::string largestFiles(const std::string& root, const std::vector<std::string>& files) {
    std::multimap<Bytes, std::string_view, std::greater<>> bySize;
    for (const std::string& path : files)
        bySize.emplace(sizeOfFile(root, path), path);
    std::vector<std::string> largest;
    for (auto file = bySize.begin(); file != bySize.end() && largest.size() < mostNamedAsLargest; ++file)
        largest.push_back(fmt::format("{} ({})", abbreviated(file->second, 120), formatBytes(file->first)));
    return join(largest, ", ");
}

SourceFiles::SourceFiles(const std::string& folder, const Environment& environment, const std::stop_token& stop)
    : m_environment(environment), m_stop(stop), m_tree(GitTree::around(folder, environment, stop)) {
    std::error_code problem;
    m_root = std::filesystem::canonical(folder, problem);
    if (problem)
        refuseField("freeze", fmt::format("{} cannot be frozen: {}", folder, problem.message()));
    const TreeStatus status = m_tree ? m_tree->status(true) : TreeStatus();
    // A tree that ignores the whole folder, as one of dotfiles does, is not its own.
    if (std::ranges::any_of(status.ignored, [&](const std::string& path) {
            return (m_root + '/').starts_with(fmt::format("{}/{}/", m_tree->root(), path));
        }))
        m_tree.reset();

    if (m_tree) {
        m_root = m_tree->root();
        addChanges(*m_tree, status);
    } else if (m_root == "/" || m_root == homeDirectory()) {
        refuseField("freeze", fmt::format("all of {} would be copied; run the job from its project's folder", m_root));
    } else {
        walk("");
    }
    refuseIfTooLarge(m_changed);
    const std::string changes = hashOfFiles(m_root, m_changed);
    m_code = m_tree ? m_tree->codeIn(status) : CodeState{.edits = changes};
    m_code.frozen = true;
    m_key = fmt::format("{:016x}", stableHash(m_root + m_key + changes));
}

std::optional<GitTree> SourceFiles::treeAt(const std::string& path) const {
    const std::string folder = m_root + '/' + path;
    return isFolderItself(folder) && exists(folder + "/.git") ? GitTree::around(folder, m_environment, m_stop)
                                                              : std::nullopt;
}

std::string SourceFiles::prefixOf(const GitTree& tree) const {
    return (tree.root() + '/').substr(m_root.size() + 1);
}

void SourceFiles::addChanges(const GitTree& tree, const TreeStatus& status) {
    const std::string prefix = prefixOf(tree);
    m_key += status.commit.value_or("");
    for (const auto* paths : {&status.edited, &status.untracked}) {
        for (const std::string& path : *paths) {
            if (!mentions('/' + path, "/__pycache__/"))
                m_changed.push_back(prefix + path);
            if (const auto inner = treeAt(prefix + path))
                addChanges(*inner, inner->status(true));
        }
    }
    for (const std::string& path : status.ignored) {
        // Bytecode of the live tree is not that of the copy.
        if (!mentions(path, "__pycache__") && !path.ends_with(".pyc"))
            m_ignored.push_back(prefix + path);
    }
}

/// With no .gitignore to go by, hidden folders and environments stay where they are.
void SourceFiles::walk(const std::string& below) {
    for (const std::string& name : listDirectory(m_root + '/' + below)) {
        const std::string path = fmt::format("{}/{}{}", m_root, below, name);
        if (name == "__pycache__" || m_changed.size() > mostFilesInSnapshot)
            continue;
        if (!isFolderItself(path))
            m_changed.push_back(below + name);
        else if (name.starts_with('.') || exists(path + "/pyvenv.cfg") || exists(path + "/conda-meta"))
            m_ignored.push_back(below + name);
        else
            walk(below + name + '/');
    }
}

void SourceFiles::addTracked(const GitTree& tree, std::vector<std::string>& files) {
    const std::string prefix = prefixOf(tree);
    for (const std::string& path : tree.trackedFiles()) {
        files.push_back(prefix + path);
        if (const auto inner = treeAt(prefix + path)) {
            for (const std::string& ignored : inner->status(true).ignored)
                m_ignored.push_back(prefixOf(*inner) + ignored);
            addTracked(*inner, files);
        }
    }
}

std::vector<std::string> SourceFiles::list() {
    std::vector<std::string> files = m_changed;
    if (m_tree)
        addTracked(*m_tree, files);
    for (const std::string& path : m_changed) {
        if (const auto inner = treeAt(path))
            addTracked(*inner, files);
    }
    std::ranges::sort(files);
    files.erase(std::unique(files.begin(), files.end()), files.end());
    refuseIfTooLarge(files);
    return files;
}

void SourceFiles::refuseIfTooLarge(const std::vector<std::string>& files) const {
    Bytes total = 0;
    for (const std::string& path : files)
        total += sizeOfFile(m_root, path);
    if (total <= largestSnapshot && files.size() <= mostFilesInSnapshot)
        return;
    refuseField("freeze", fmt::format("{} has {} in {}, and the limits are {} and {} files. The largest are {}. {}",
                                      m_root, formatBytes(total), counted(std::ssize(files), "file"),
                                      formatBytes(largestSnapshot), mostFilesInSnapshot, largestFiles(m_root, files),
                                      m_tree ? "What .gitignore names is used in place, and not copied."
                                             : "In a Git tree, what .gitignore names is used in place."));
}

} // namespace pitwall
