// Preloaded, it holds up each listing of /proc without using the CPU, as a crowded host would.

#include <string_view>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

extern "C" DIR* opendir(const char* path) {
    if (std::string_view(path) == "/proc")
        usleep(500'000);
    const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return descriptor < 0 ? nullptr : fdopendir(descriptor);
}
