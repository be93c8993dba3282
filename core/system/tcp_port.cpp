#include "core/system/tcp_port.h"

#include "core/base/text.h"
#include "core/system/file.h"
#include "core/system/identity.h"

#include <fmt/format.h>

#include <fstream>
#include <netinet/in.h>
#include <sstream>
#include <sys/socket.h>
#include <unistd.h>

namespace pitwall {
namespace {

// Below the ports that Linux gives to outgoing connections, and below torch's default of 29500.
constexpr int firstPort = 20'000;
constexpr int portCount = 9'000;
/// As /proc/net/tcp writes that state.
constexpr std::string_view listening = "0A";

bool canBind(int port, int reuses) {
    const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof reuses);
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
    return !probe || bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

} // namespace

bool isPortTaken(int port) {
    return !canBind(port, 1);
}

bool isAnothersPort(int port) {
    const std::string ending = fmt::format(":{:04X}", port);
    for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
        std::ifstream rows(table);
        for (std::string row; std::getline(rows, row);) {
            std::string local;
            std::string state;
            std::string skipped;
            uid_t owner = 0;
            std::istringstream(row) >> skipped >> local >> skipped >> state >> skipped >> skipped >> skipped >> owner;
            if (local.ends_with(ending) && state == listening && owner != geteuid())
                return true;
        }
    }
    return false;
}

int chooseFreePort(const std::set<int>& taken) {
    // A random start keeps two users' engines apart, as a port is bound only some time after it is chosen.
    int offset = static_cast<int>(stableHash(randomToken()) % portCount);
    for (int tries = 0; tries < portCount && (taken.contains(firstPort + offset) || !canBind(firstPort + offset, 0));
         ++tries)
        offset = (offset + 1) % portCount;
    return firstPort + offset;
}

} // namespace pitwall
