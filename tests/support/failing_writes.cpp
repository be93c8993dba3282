// Preloaded into an engine, it fails write or sync number FAIL_WRITE to pitwall.db as a full disk would, and then
// creates the file FAILED_WRITE.

#include <cerrno>
#include <cstdlib>
#include <string>

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

bool fails(int descriptor) {
    static int count = 0;
    std::string path(4096, '\0');
    const char* mark = std::getenv("FAILED_WRITE");
    if (readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), path.data(), path.size()) < 0 ||
        path.find("/pitwall.db") == std::string::npos || std::to_string(++count) != std::getenv("FAIL_WRITE") ||
        access(mark, F_OK) == 0)
        return false;
    close(creat(mark, 0600));
    errno = ENOSPC;
    return true;
}

} // namespace

extern "C" ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
    return fails(descriptor) ? -1 : syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

extern "C" int fdatasync(int descriptor) {
    return fails(descriptor) ? -1 : static_cast<int>(syscall(SYS_fdatasync, descriptor));
}

extern "C" int fsync(int descriptor) {
    return fails(descriptor) ? -1 : static_cast<int>(syscall(SYS_fsync, descriptor));
}
