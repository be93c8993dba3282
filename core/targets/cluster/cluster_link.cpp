#include "core/targets/cluster/cluster_link.h"

namespace pitwall {

ClusterLink::ClusterLink(EventLoop& loop, const Target& target, const StatePaths& paths)
    : m_loop(loop), m_context(contextFor(target, paths, paths.serviceEnvironment(), m_stop.get_token())),
      m_cluster(targetType(target.kind).open(m_context)), m_thread([this] { serve(); }) {}

ClusterLink::~ClusterLink() {
    m_stop.request_stop();
}

std::size_t ClusterLink::backlog() {
    const std::lock_guard lock(m_mutex);
    return m_tasks.size();
}

void ClusterLink::enqueue(Task task) {
    const std::lock_guard lock(m_mutex);
    m_tasks.push_back(std::move(task));
    m_wake.notify_one();
}

void ClusterLink::serve() {
    std::unique_lock lock(m_mutex);
    while (m_wake.wait(lock, m_stop.get_token(), [this] { return !m_tasks.empty(); }) && !m_stop.stop_requested()) {
        const Task task = std::move(m_tasks.front());
        m_tasks.pop_front();
        lock.unlock();
        task();
        lock.lock();
    }
}

} // namespace pitwall
