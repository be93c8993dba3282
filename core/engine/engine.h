#pragma once

#include "core/base/result.h"
#include "core/system/state_paths.h"

#include <algorithm>
#include <memory>

namespace pitwall {

/// The one owner of a state folder: it holds the lock, runs the queue and serves the socket.
class Engine {
public:
    enum class Hosting {
        /// Started on demand. It leaves once it has had no work and no client for a while.
        Background,
        /// Started by hand or by a service manager. It stays until it is stopped.
        Foreground,
        /// On a thread of the window, which deals with signals itself.
        Embedded
    };

    /// Null if another engine has the folder.
    static Result<std::unique_ptr<Engine>> open(const StatePaths& paths, Hosting hosting);
    ~Engine();

    /// Serves until it is stopped, then lets go of the state. Returns whether it left work that another engine
    /// should take up, which is never so when the user stopped it. After an error, too, another
    /// engine can carry on from what is stored.
    Result<bool> run();
    /// Makes `run` return. It may be called from any thread.
    void handOver();

private:
    class Core;
    explicit Engine(std::unique_ptr<Core> core);

    std::unique_ptr<Core> m_core;
};

} // namespace pitwall
