#include "core/system/unix_socket.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace pitwall {
namespace {

/// Calls bind or connect.
bool useAddress(int (*call)(int, const sockaddr*, socklen_t), int socket, std::string address) {
    sockaddr_un native{.sun_family = AF_UNIX};
    Fd directory;
    if (address.size() >= sizeof native.sun_path) {
        directory = openFile(parentDirectory(address), O_PATH | O_DIRECTORY);
        address = fmt::format("/proc/self/fd/{}{}", directory.get(), address.substr(address.rfind('/')));
    }
    const std::size_t length = address.copy(native.sun_path, sizeof native.sun_path - 1);
    if (address.starts_with('@'))
        native.sun_path[0] = '\0';
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
    return call(socket, reinterpret_cast<const sockaddr*>(&native), size) == 0;
}

std::optional<ucred> peerOf(const Fd& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? std::optional(peer) : std::nullopt;
}

bool peerIsThisUser(const Fd& socket) {
    const auto peer = peerOf(socket);
    return peer && peer->uid == geteuid();
}

} // namespace

std::optional<int> peerProcess(const Fd& socket) {
    const auto peer = peerOf(socket);
    return peer && peer->pid > 0 ? std::optional(peer->pid) : std::nullopt;
}

Result<Fd> listenAt(const std::string& address) {
    Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!listener || !useAddress(bind, listener.get(), address) || listen(listener.get(), SOMAXCONN) != 0)
        return systemFailure("Cannot listen at " + address);
    return listener;
}

Fd connectTo(const std::string& address) {
    Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!connection || !useAddress(connect, connection.get(), address) || !peerIsThisUser(connection))
        return {};
    return connection;
}

Fd acceptFrom(int listener) {
    Fd connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection || !peerIsThisUser(connection))
        return {};
    return connection;
}

Result<std::pair<Fd, Fd>> socketPair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        return systemFailure("Cannot create a socket");
    return std::pair(Fd(ends[0]), Fd(ends[1]));
}

bool sendAll(int socket, std::string_view data) {
    while (!data.empty()) {
        const ssize_t sent = send(socket, data.data(), data.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        data.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    }
    return true;
}

} // namespace pitwall
