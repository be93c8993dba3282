#include "core/system/file.h"

#include "core/base/quantity.h"
#include "core/system/identity.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <filesystem>

namespace pitwall {

Fd::~Fd() {
    if (m_descriptor >= 0) {
        const int pending = errno;
        close(m_descriptor);
        errno = pending;
    }
}

Error systemFailure(std::string_view action) {
    return failure(fmt::format("{}: {}", action, std::strerror(errno)));
}

Fd openFile(const std::string& path, int flags) {
    return Fd(open(path.c_str(), flags | O_CLOEXEC, 0600));
}

Fd openInFolder(const std::string& path, int flags) {
    Fd file = openFile(path, flags);
    if (!file && errno == ENOENT && (mkdir(parentDirectory(path).c_str(), 0700) == 0 || errno == EEXIST))
        return openFile(path, flags);
    return file;
}

std::string readLink(const std::string& path) {
    std::error_code problem;
    return std::filesystem::read_symlink(path, problem);
}

Result<std::pair<Fd, Fd>> makePipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        return systemFailure("Cannot create a pipe");
    return std::pair(Fd(ends[0]), Fd(ends[1]));
}

bool writeAll(int descriptor, std::string_view data) {
    while (!data.empty()) {
        const ssize_t written = write(descriptor, data.data(), data.size());
        if (written < 0 && errno != EINTR)
            return false;
        data.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    return true;
}

Result<std::string> readAll(int descriptor, const std::string& name, std::size_t limit) {
    std::string content;
    std::array<char, 16384> buffer;
    for (;;) {
        const ssize_t size = read(descriptor, buffer.data(), buffer.size());
        if (size == 0)
            return content;
        if (size < 0 && errno != EINTR)
            return systemFailure("Cannot read " + name);
        content.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
        if (content.size() > limit)
            return failure(
                fmt::format("{} is larger than the limit of {}", name, formatBytes(static_cast<Bytes>(limit))));
    }
}

Result<std::string> readFile(const std::string& path, std::size_t limit) {
    const Fd file = openFile(path, O_RDONLY);
    if (!file)
        return systemFailure("Cannot read " + path);
    return readAll(file.get(), path, limit);
}

std::string readAt(int descriptor, std::int64_t offset, std::int64_t size) {
    std::string data(static_cast<std::size_t>(std::max<std::int64_t>(size, 0)), '\0');
    data.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(descriptor, data.data(), data.size(), offset), 0)));
    return data;
}

std::int64_t fileSize(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 ? status.st_size : 0;
}

Status writeAtomically(const std::string& path, std::string_view content, std::optional<unsigned> mode) {
    return writeAtomically(
        path, [content](const TextSink& sink) { sink(content); }, mode);
}

Status writeAtomically(const std::string& path, const std::function<void(const TextSink&)>& produce,
                       std::optional<unsigned> mode) {
    const auto require = [&](bool succeeded) {
        if (!succeeded)
            throw ErrorException(systemFailure("Cannot write " + path));
    };
    const auto fill = [&](const Fd& file) {
        require(static_cast<bool>(file));
        produce([&](std::string_view text) { require(writeAll(file.get(), text)); });
        return Done{};
    };
    // Renaming over a link, a pipe or a device such as /dev/stdout would replace it.
    if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
        return tryCall([&] { return fill(openFile(path, O_WRONLY | O_CREAT | O_TRUNC)); });
    const std::string draft = path + '.' + randomToken().substr(0, 8);
    Status written = tryCall([&] {
        const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        // Some file systems have no modes.
        if (file && mode)
            (void)fchmod(file.get(), *mode);
        fill(file);
        require(fsync(file.get()) == 0 && rename(draft.c_str(), path.c_str()) == 0);
        return Done{};
    });
    if (!written)
        unlink(draft.c_str());
    return written;
}

bool exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

Duration timeSinceWritten(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? wallClock() - TimePoint(std::chrono::seconds(status.st_mtime))
                                            : Duration();
}

bool isDirectory(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<std::string> listDirectory(const std::string& path) {
    std::vector<std::string> names;
    std::error_code problem;
    for (std::filesystem::directory_iterator entry(path, problem), end; entry != end; entry.increment(problem))
        names.push_back(entry->path().filename());
    std::ranges::sort(names);
    return names;
}

Status makePrivateDirectory(const std::string& path) {
    std::error_code problem;
    std::filesystem::create_directories(parentDirectory(path), problem);
    if (problem)
        return failure(fmt::format("Cannot create the folder {}: {}", path, problem.message()));
    // The folder itself is private from its first moment.
    struct stat status {};
    if ((mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) || stat(path.c_str(), &status) != 0)
        return systemFailure("Cannot create the folder " + path);
    if (!S_ISDIR(status.st_mode))
        return failure(path + " is not a folder");
    if (status.st_uid != geteuid())
        return failure(fmt::format("The folder {} belongs to another user", path));
    if ((status.st_mode & 077) != 0 && chmod(path.c_str(), status.st_mode & 0700) != 0)
        return systemFailure(fmt::format("Cannot make the folder {} private", path));
    return Done{};
}

std::string currentDirectory() {
    std::array<char, PATH_MAX> buffer;
    return getcwd(buffer.data(), buffer.size()) ? buffer.data() : "";
}

std::string homeDirectory() {
    return ownVariable("HOME").value_or("");
}

std::string absolutePath(std::string_view path, const std::string& base) {
    if (path == "~" || path.starts_with("~/"))
        return homeDirectory().append(path.substr(1));
    if (path.starts_with("./"))
        path.remove_prefix(2);
    while (path.size() > 1 && path.ends_with('/'))
        path.remove_suffix(1);
    if (path.starts_with('/'))
        return std::string(path);
    return path.empty() || path == "." ? base : fmt::format("{}/{}", base == "/" ? "" : base, path);
}

std::string parentDirectory(std::string_view path) {
    const auto slash = path.rfind('/');
    return slash == std::string::npos ? "." : std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

} // namespace pitwall
