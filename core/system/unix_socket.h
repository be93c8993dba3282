#pragma once

// An address is a path of any length, or "@name" in Linux's abstract namespace, which needs no file.

#include "core/system/file.h"

namespace pitwall {

Result<Fd> listenAt(const std::string& address);
/// Nothing unless a process of this user listens there.
Fd connectTo(const std::string& address);
/// Nothing unless a process of this user is waiting to be accepted. Others are turned away.
Fd acceptFrom(int listener);
/// The process at the other end.
std::optional<int> peerProcess(const Fd& socket);
Result<std::pair<Fd, Fd>> socketPair();
/// Blocks until all is sent. A closed peer gives false, never SIGPIPE.
bool sendAll(int socket, std::string_view data);

} // namespace pitwall
