#include "ui/session/embedded_engine.h"

#include "core/client/client.h"

#include <QDebug>

namespace pitwall {

EmbeddedEngine::~EmbeddedEngine() {
    if (!m_thread.joinable())
        return;
    m_engine->handOver();
    m_thread.join();
    m_engine.reset();
    if (const Status started = m_workRemains ? startHeadlessEngine(m_paths) : Done{}; !started)
        qWarning().noquote() << "pitwall: the queue waits for the next command:" << started.error().message.c_str();
}

Status EmbeddedEngine::ensureRunning() {
    const std::lock_guard lock(m_mutex);
    if (m_running)
        return Done{};
    if (m_thread.joinable())
        m_thread.join();
    m_engine.reset();

    auto opened = Engine::open(m_paths, Engine::Hosting::Embedded);
    if (!opened)
        return opened.error();
    m_engine = std::move(*opened);
    m_running = m_engine != nullptr;
    if (m_engine) {
        m_thread = std::thread([this] {
            const auto outcome = m_engine->run();
            if (!outcome)
                qWarning().noquote() << "pitwall:" << outcome.error().message.c_str();
            m_workRemains = !outcome || *outcome;
            m_running = false;
        });
    }
    return Done{};
}

} // namespace pitwall
