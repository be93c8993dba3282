#include "core/process/record_file.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr std::string_view sparePrefix = "spare-";

std::string ownSpare(const std::string& folder) {
    return fmt::format("{}/{}{}", folder, sparePrefix, getpid());
}

std::string headingFor(const std::string& path) {
    return fmt::format("attempt {}\n", path.substr(path.rfind('/') + 1));
}

} // namespace

Fd createRecordFile(const std::string& path, std::string_view first) {
    const std::string spare = ownSpare(parentDirectory(path));
    Fd file = openInFolder(spare, O_WRONLY | O_CREAT | O_APPEND);
    // With a second name it still holds a result that no engine has stored. One byte is kept, and so is its block.
    struct stat status {};
    if (file && fstat(file.get(), &status) == 0 && status.st_nlink == 1 &&
        (status.st_size == 0 || ftruncate(file.get(), 1) == 0) &&
        writeAll(file.get(),
                 fmt::format("{}{}", std::string_view(headingFor(path)).substr(status.st_size == 0 ? 0 : 1), first)) &&
        link(spare.c_str(), path.c_str()) == 0)
        return file;

    unlink(spare.c_str());
    file = openFile(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
    if (!file || writeAll(file.get(), first))
        return file;
    // On a full disk the empty file would say that the attempt has been made.
    const int problem = errno;
    unlink(path.c_str());
    errno = problem;
    return {};
}

void removeAllSpares(const std::string& folder) {
    for (const std::string& name : listDirectory(folder)) {
        if (name.starts_with(sparePrefix))
            unlink(fmt::format("{}/{}", folder, name).c_str());
    }
}

std::string readRecordFile(const std::string& path) {
    const auto text = readFile(path);
    return text && (!text->starts_with("attempt ") || text->starts_with(headingFor(path))) ? *text : "";
}

} // namespace pitwall
