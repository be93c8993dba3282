#include "core/targets/ray/package.h"

#include "core/base/field_reader.h"
#include "core/code/snapshot_store.h"
#include "core/system/file.h"
#include "core/targets/cluster/tool.h"

#include <filesystem>
#include <minizip/zip.h>
#include <sys/mman.h>
#include <unistd.h>

namespace pitwall {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t mostBytes = std::size_t{100} << 20;
// The count of entries has 16 bits.
constexpr std::size_t mostFiles = 65'535;

/// Submodules and links to folders are followed.
void addFiles(const ClusterDriver::Context& context, const fs::path& root, const fs::path& below,
              std::vector<std::string>& files) {
    constexpr std::ptrdiff_t deepest = 32;
    const fs::path directory = root / below;
    const auto listed = tryCall([&] {
        return runTool(context,
                       {"git", "-C", directory, "ls-files", "-z", "--cached", "--others", "--exclude-standard"});
    });
    const bool byGit = listed && listed->status == 0;
    if (!byGit && exists(directory / ".gitignore"))
        refuseField("cwd", fmt::format("{} has a .gitignore, but git cannot list it, so ignored files would be sent",
                                       directory.string()));
    if (std::distance(below.begin(), below.end()) > deepest)
        refuseField("cwd", fmt::format("{} is nested more than {} deep", directory.string(), deepest));

    for (const std::string& name : byGit ? split(listed->out, '\0') : listDirectory(directory)) {
        if (name.empty() || name == ".git" || name == "./" || files.size() > mostFiles)
            continue;
        if (isDirectory(directory / name))
            addFiles(context, root, below / name, files);
        else
            files.push_back(below / name);
    }
}

bool addEntry(zipFile archive, const std::string& name, std::string_view content) {
    constexpr uLong utf8Names = 0x800;
    constexpr int memoryLevel = 8;
    return zipOpenNewFileInZip4(archive, name.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED,
                                Z_BEST_SPEED, 0, -MAX_WBITS, memoryLevel, Z_DEFAULT_STRATEGY, nullptr, 0, 0,
                                utf8Names) == ZIP_OK &&
           zipWriteInFileInZip(archive, content.data(), static_cast<unsigned>(content.size())) == ZIP_OK &&
           zipCloseFileInZip(archive) == ZIP_OK;
}

} // namespace

std::vector<std::string> filesToPack(const ClusterDriver::Context& context, const JobSpec& spec) {
    const std::string directory = spec.runDirectory();
    std::vector<std::string> listed;
    if (!spec.snapshot)
        addFiles(context, directory, {}, listed);
    for (const std::string& file : spec.snapshot ? filesOf(*spec.snapshot) : std::vector<std::string>()) {
        if (const std::string path = spec.snapshot->copy + '/' + file; path.starts_with(directory + '/'))
            listed.push_back(path.substr(directory.size() + 1));
    }
    std::vector<std::string> files;
    std::uintmax_t total = 0;
    for (const std::string& name : listed) {
        std::error_code problem;
        const fs::path path = fs::path(directory) / name;
        const std::uintmax_t size = fs::file_size(path, problem);
        if (problem)
            continue;
        total += size;
        if (listed.size() >= mostFiles || total > mostBytes)
            refuseField(
                "cwd",
                fmt::format(
                    "{} holds more than the 100 MiB or 65,535 files that can be sent to Ray; list data in .gitignore",
                    directory));
        if (access(path.c_str(), R_OK) != 0)
            refuseField("cwd", systemFailure("Cannot read " + path.string()).message);
        files.push_back(name);
    }
    return files;
}

std::string zipArchiveOf(const std::string& directory, const std::vector<std::string>& files) {
    const Fd memory(memfd_create("package", MFD_CLOEXEC));
    const auto finish = [](zipFile archive) { return zipClose(archive, nullptr); };
    std::unique_ptr<void, decltype(finish)> archive(
        zipOpen64(fmt::format("/proc/self/fd/{}", memory.get()).c_str(), APPEND_STATUS_CREATE));
    const auto require = [&](bool succeeded) {
        if (!succeeded)
            throw ErrorException(systemFailure("Cannot make an archive of " + directory));
    };

    std::string programs;
    for (const std::string& name : files) {
        std::error_code problem;
        const fs::path path = fs::path(directory) / name;
        const auto content = readFile(path, mostBytes);
        if (!content)
            refuseField("cwd", content.error().message);
        require(addEntry(archive.get(), name, *content));
        if ((fs::status(path, problem).permissions() & fs::perms::owner_exec) != fs::perms::none)
            programs += name + '\0';
    }
    require(addEntry(archive.get(), programList, programs) && finish(archive.release()) == ZIP_OK);
    return readAt(memory.get(), 0, fileSize(memory.get()));
}

} // namespace pitwall
