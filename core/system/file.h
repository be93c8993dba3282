#pragma once

#include "core/base/clock.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace pitwall {

/// Owns a file descriptor.
class Fd {
public:
    Fd() = default;
    explicit Fd(int descriptor) : m_descriptor(descriptor) {}
    Fd(Fd&& other) noexcept : m_descriptor(other.release()) {}
    Fd& operator=(Fd other) noexcept {
        std::swap(m_descriptor, other.m_descriptor);
        return *this;
    }
    ~Fd();

    explicit operator bool() const { return m_descriptor >= 0; }
    int get() const { return m_descriptor; }
    int release() { return std::exchange(m_descriptor, -1); }

private:
    int m_descriptor = -1;
};

/// "`action`: " and the text of errno.
Error systemFailure(std::string_view action);

/// Close-on-exec, and private to the user if it is created. On failure errno says why.
Fd openFile(const std::string& path, int flags);
/// The same, after making its folder again if that has been removed.
Fd openInFolder(const std::string& path, int flags);
/// The end to read, and the one to write.
Result<std::pair<Fd, Fd>> makePipe();
bool writeAll(int descriptor, std::string_view data);
/// Fails past `limit` bytes.
Result<std::string> readAll(int descriptor, const std::string& name, std::size_t limit);
Result<std::string> readFile(const std::string& path, std::size_t limit = std::size_t{64} << 20);
/// Up to `size` bytes; fewer at the end of the file or on an error.
std::string readAt(int descriptor, std::int64_t offset, std::int64_t size);
std::int64_t fileSize(int descriptor);
inline constexpr unsigned readableByAll = 0644;
/// The file is replaced whole or left as it was. With a `mode`, the umask has no say.
Status writeAtomically(const std::string& path, std::string_view content, std::optional<unsigned> mode = {});
/// Throws ErrorException if it cannot take the text.
using TextSink = std::function<void(std::string_view)>;
/// The same for what is too large to hold. `produce` may throw ErrorException too.
Status writeAtomically(const std::string& path, const std::function<void(const TextSink&)>& produce,
                       std::optional<unsigned> mode = {});

bool exists(const std::string& path);
bool isDirectory(const std::string& path);
/// Zero if there is no such file.
Duration timeSinceWritten(const std::string& path);
/// Empty if it is no link.
std::string readLink(const std::string& path);
/// Sorted names, without "." and "..".
std::vector<std::string> listDirectory(const std::string& path);
/// Creates the folder and its missing parents, and makes sure that it is the user's own and closed to others.
Status makePrivateDirectory(const std::string& path);

std::string currentDirectory();
std::string homeDirectory();
/// Expands a leading "~/" and resolves a relative path against `base`.
std::string absolutePath(std::string_view path, const std::string& base);
std::string parentDirectory(std::string_view path);

} // namespace pitwall
