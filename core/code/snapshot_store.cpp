#include "core/code/snapshot_store.h"

#include "core/base/field_reader.h"
#include "core/code/editable_installs.h"
#include "core/code/output_folders.h"
#include "core/code/source_files.h"
#include "core/system/file.h"
#include "core/system/identity.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace pitwall {
namespace {

namespace fs = std::filesystem;

/// It stands beside the copy, and has "STAMP PATH" and a NUL for each file.
constexpr const char* manifestName = "/.pitwall-files";
constexpr std::size_t mostSiblings = 1000;

/// It changes when the file does.
std::string stampOf(const std::string& path) {
    struct stat about {};
    lstat(path.c_str(), &about);
    return fmt::format("{}:{}.{}", about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
}

/// Each file's stamp and path.
std::vector<std::pair<std::string, std::string>> readManifest(const std::string& folder) {
    std::vector<std::pair<std::string, std::string>> entries;
    for (const std::string& record : split(readFile(folder + manifestName).valueOr(""), '\0')) {
        if (const std::size_t space = record.find(' '); space != std::string::npos)
            entries.emplace_back(record.substr(0, space), record.substr(space + 1));
    }
    return entries;
}

/// Whether no job has changed its code, or written where a link must now be.
bool isAsFrozen(const CodeSnapshot& snapshot, const std::vector<std::string>& ignored) {
    const std::string folder = parentDirectory(snapshot.copy);
    return utimensat(AT_FDCWD, (folder + manifestName).c_str(), nullptr, 0) == 0 &&
           std::ranges::all_of(
               readManifest(folder),
               [&](const auto& entry) { return stampOf(folder + '/' + entry.second) == entry.first; }) &&
           std::ranges::none_of(ignored, [&](const std::string& path) {
               return isDirectory(snapshot.copy + '/' + path) && readLink(snapshot.copy + '/' + path).empty();
           });
}

/// A link within the tree then leads to the copy, and any other to where it led before.
void copyLink(const fs::path& root, const fs::path& path, const fs::path& to) {
    const fs::path target = (root / path.parent_path() / fs::read_symlink(root / path)).lexically_normal();
    const bool isInside = target.string().starts_with(root.string() + '/');
    fs::create_symlink(isInside ? target.lexically_relative((root / path).parent_path()) : target, to);
}

void copyFiles(SourceFiles& source, const std::string& folder, const std::string& name, const std::stop_token& stop) {
    const fs::path root = source.root();
    std::string manifest;
    fs::create_directories(fs::path(folder) / name);
    for (const std::string& path : source.list()) {
        if (stop.stop_requested())
            throw ErrorException(failure("The engine stopped while the code was being frozen"));
        const fs::path to = fs::path(folder) / name / path;
        const fs::file_status kind = fs::symlink_status(root / path);
        if (!fs::is_regular_file(kind) && !fs::is_symlink(kind))
            continue;
        fs::create_directories(to.parent_path());
        if (fs::is_symlink(kind)) {
            copyLink(root, path, to);
        } else {
            fs::copy_file(root / path, to);
            // Or whatever was built from it would look out of date.
            fs::last_write_time(to, fs::last_write_time(root / path));
        }
        manifest += fmt::format("{} {}/{}{}", stampOf(to), name, path, '\0');
    }
    writeAtomically(folder + manifestName, manifest).orThrow();
    // The job that is about to be acknowledged needs these after a power cut too.
    syncfs(openFile(folder, O_RDONLY).get());
}

void store(SourceFiles& source, const CodeSnapshot& snapshot, const std::stop_token& stop) {
    const std::string folder = parentDirectory(snapshot.copy);
    const std::string unfinished = fmt::format("{}.{}.part", folder, randomToken());
    std::error_code problem;
    const Status copied = tryCall([&] {
        try {
            copyFiles(source, unfinished, fs::path(snapshot.copy).filename(), stop);
        } catch (const fs::filesystem_error& error) {
            refuseField("freeze",
                        fmt::format("{} cannot be copied: {}", error.path1().string(), error.code().message()));
        }
        return Done{};
    });
    // Another submission may have stored the same meanwhile.
    if (copied)
        fs::rename(unfinished, folder, problem);
    fs::remove_all(unfinished, problem);
    Status(copied).orThrow();
}

void linkToOriginal(const CodeSnapshot& snapshot, const std::vector<std::string>& ignored) {
    std::error_code problem;
    for (const std::string& path : ignored) {
        const fs::path link = fs::path(snapshot.copy) / path;
        fs::create_directories(link.parent_path(), problem);
        fs::create_symlink(fs::path(snapshot.original) / path, link, problem);
    }
    // For paths like ../data.
    const fs::path outer = fs::path(snapshot.original).parent_path();
    if (const auto siblings = listDirectory(outer); siblings.size() <= mostSiblings) {
        for (const std::string& name : siblings)
            fs::create_symlink(outer / name, fs::path(snapshot.copy).parent_path() / name, problem);
    }
}

/// Links lead to what is not the snapshot's, and are never followed.
void removeLeftovers(const std::string& folder) {
    for (const std::string& name : listDirectory(folder)) {
        const std::string path = fmt::format("{}/{}", folder, name);
        if (readLink(path).starts_with('/') || (name.ends_with(".pyc") && folder.ends_with("/__pycache__")))
            unlink(path.c_str());
        else if (readLink(path).empty() && isDirectory(path))
            removeLeftovers(path);
    }
    rmdir(folder.c_str());
}

} // namespace

Frozen freeze(const JobSpec& spec, const Environment& environment, const std::string& storeFolder,
              const std::stop_token& stop) {
    SourceFiles source(spec.directory, environment, stop);
    Frozen frozen{{.original = source.root(), .code = source.code()}, fs::canonical(spec.directory)};
    CodeSnapshot& snapshot = frozen.snapshot;
    makePrivateDirectory(storeFolder).orThrow();
    bool isNew = false;
    for (int number = 1;; ++number) {
        const std::string folder = fmt::format("{}/{}-{}", storeFolder, source.key(), number);
        snapshot.copy = folder + '/' + fs::path(source.root()).filename().string();
        isNew = !exists(folder);
        if (isNew)
            store(source, snapshot, stop);
        if (isNew || isAsFrozen(snapshot, source.ignored()))
            break;
    }
    std::vector<std::string> inPlace = source.ignored();
    std::ranges::copy(
        makeOutputFolders(spec, snapshot, frozen.directory, isNew ? filesOf(snapshot) : std::vector<std::string>()),
        std::back_inserter(inPlace));
    linkToOriginal(snapshot, inPlace);
    fs::create_directories(snapshot.inCopy(frozen.directory));
    if (!spec.target) {
        EditableInstalls installs = findEditableInstalls(spec, environment, snapshot.original);
        snapshot.importPaths = std::move(installs.importPaths);
        frozen.warnings = std::move(installs.warnings);
    } else if (exists(snapshot.copy + "/pyproject.toml") || exists(snapshot.copy + "/setup.py")) {
        frozen.warnings.push_back(
            fmt::format("If this project is an editable install on {}, Python will import that and not the "
                        "frozen copy. Put the package's folder first with --env PYTHONPATH=src or the like.",
                        spec.targetName()));
    }
    return frozen;
}

std::vector<std::string> filesOf(const CodeSnapshot& snapshot) {
    std::vector<std::string> files;
    for (const auto& [stamp, path] : readManifest(parentDirectory(snapshot.copy)))
        files.push_back(path.substr(path.find('/') + 1));
    return files;
}

void removeUnusedSnapshots(const std::string& storeFolder, const std::set<std::string>& inUse, TimePoint since) {
    for (const std::string& id : listDirectory(storeFolder)) {
        const std::string folder = fmt::format("{}/{}", storeFolder, id);
        struct stat manifest {};
        if (inUse.contains(id) || stat((folder + manifestName).c_str(), &manifest) != 0 ||
            TimePoint(std::chrono::seconds(manifest.st_mtim.tv_sec)) >= since)
            continue;
        const auto entries = readManifest(folder);
        unlink((folder + manifestName).c_str());
        for (const auto& [stamp, name] : entries) {
            if (const std::string path = fmt::format("{}/{}", folder, name); stampOf(path) == stamp)
                unlink(path.c_str());
        }
        removeLeftovers(folder);
    }
}

} // namespace pitwall
