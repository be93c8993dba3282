#pragma once

#include "core/engine/hook_commands.h"
#include "core/monitor/health_monitor.h"
#include "core/queue/job_view.h"

namespace pitwall {

/// Tells the user of events and of finished jobs: on the desktop, and through their own command.
class Notifier {
public:
    Notifier(EventLoop& loop, const StatePaths& paths, const Settings& settings, Store& store, Journal& journal,
             const JobQueue& queue, JobViews& views, HealthMonitor& health);
    ~Notifier();

    void announce(const Event& event);
    void announceFinished(const JobRecord& job);

    bool isBusy() const {
        return m_sweepsToAnnounce > 0 || m_desktop.isBusy() || m_command.isBusy() || !m_unshown.empty();
    }
    const std::optional<std::string>& noDesktopReason() const { return m_noDesktopReason; }

private:
    void announceSweep(BatchId id, bool onDesktop);
    void runCommand(const Event& event);
    void show(const Event& event);
    void showBatch();

    const StatePaths& m_paths;
    const Settings& m_settings;
    Store& m_store;
    Journal& m_journal;
    const JobQueue& m_queue;
    JobViews& m_views;
    int m_sweepsToAnnounce = 0;
    Environment m_environment;
    /// The path of notify-send, if there is a desktop to send to.
    Result<std::string> m_sender;
    std::optional<std::string> m_noDesktopReason;
    HookCommands m_desktop;
    HookCommands m_command;
    /// Events that come close together are shown as one. Only the first few, and the gravest, are kept.
    Timer m_batch;
    std::vector<Event> m_unshown;
    std::int64_t m_unshownCount = 0;
    Duration m_nextShowing{};
};

} // namespace pitwall
