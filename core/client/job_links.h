#pragma once

// From a job to something that can be opened on this machine. These block, and throw ErrorException.

#include "core/client/client.h"

#include <stop_token>

namespace pitwall {

/// Waits until the job runs or is over. `onWaiting` hears of it as it waits. Nothing after `stop`.
std::optional<Job> awaitStart(Client& client, const std::string& id, const std::stop_token& stop,
                              const std::function<void(const Job&)>& onWaiting = {});

/// An address from a job's log, as it can be opened on this machine. One that leads to the job's own machine goes
/// through a forward, and a notebook's gets its token.
std::string reachableAddress(Client& client, const Job& job, const std::string& address);

/// Waits until the notebook is ready, and returns its address with its token. Nothing after `stop`.
std::optional<std::string> awaitNotebook(Client& client, const std::string& id, const std::stop_token& stop,
                                         const std::function<void(const Job&)>& onWaiting = {});

/// What to give a browser. An address with a token would show in `ps`, and so is reached through a private file.
std::string addressForBrowser(const StatePaths& paths, const std::string& address);

} // namespace pitwall
