#include "ui/session/embedded_engine.h"

#include "core/client/client.h"
#include "core/system/log.h"

#include <QDebug>

namespace pitwall {

EmbeddedEngine::~EmbeddedEngine() {
    if (!m_thread.joinable())
        return;
    if (const std::lock_guard lock(m_mutex); m_engine)
        m_engine->handOver();
    m_thread.join();
    if (const Status started = m_workRemains ? startHeadlessEngine(m_paths) : Done{}; !started)
        qWarning().noquote() << "pitwall: the queue waits for the next command:" << started.error().message.c_str();
}

Status EmbeddedEngine::ensureRunning() {
    const std::lock_guard lock(m_mutex);
    if (m_engine)
        return Done{};
    if (m_thread.joinable())
        m_thread.join();

    auto opened = guarded("starting the engine", [this] { return Engine::open(m_paths, Engine::Hosting::Embedded); });
    if (!opened)
        return opened.error();
    m_engine = std::move(*opened);
    if (m_engine)
        m_thread = std::thread([this] { serve(); });
    return Done{};
}

void EmbeddedEngine::serve() {
    const auto outcome = guarded("running the engine", [this] { return m_engine->run(); });
    if (!outcome)
        qWarning().noquote() << "pitwall:" << outcome.error().message.c_str();
    m_workRemains = !outcome || *outcome;
    // However it ended, this closes its connections, so that the window's next request starts another.
    const std::lock_guard lock(m_mutex);
    m_engine.reset();
}

} // namespace pitwall
