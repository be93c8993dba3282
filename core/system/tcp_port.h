#pragma once

#include <set>

namespace pitwall {

/// Whether anything here listens on it.
bool isPortTaken(int port);

/// Whether a process of another user listens on it.
bool isAnothersPort(int port);

/// One that is neither in use nor `taken`.
int chooseFreePort(const std::set<int>& taken);

} // namespace pitwall
