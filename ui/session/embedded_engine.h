#pragma once

#include "core/engine/engine.h"

#include <mutex>
#include <thread>

namespace pitwall {

/// Runs the engine on a thread of the window when no other has the state. With work left at the end, it starts
/// a headless engine, which takes over just as it would after a crash.
class EmbeddedEngine {
public:
    explicit EmbeddedEngine(StatePaths paths) : m_paths(std::move(paths)) {}
    ~EmbeddedEngine();

    /// Does nothing if an engine is running, here or elsewhere. It may be called from any thread.
    Status ensureRunning();

private:
    void serve();

    StatePaths m_paths;
    std::mutex m_mutex;
    /// Null unless it is running.
    std::unique_ptr<Engine> m_engine;
    std::thread m_thread;
    bool m_workRemains = false;
};

} // namespace pitwall
