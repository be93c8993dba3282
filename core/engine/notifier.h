#pragma once

#include "core/queue/job_queue.h"
#include "core/system/command_queue.h"

namespace pitwall {

/// Tells the user of events and of finished jobs: on the desktop, and through their own command.
class Notifier {
public:
    Notifier(EventLoop& loop, JobQueue& queue);
    ~Notifier();

    void announce(const Event& event);
    void announceFinished(const JobRecord& job);

    bool isBusy() const { return m_desktop.isBusy() || m_command.isBusy() || !m_unshown.empty(); }
    const std::optional<std::string>& noDesktopReason() const { return m_noDesktopReason; }

private:
    void runCommand(const Event& event);
    void show(const Event& event);
    void showBatch();

    JobQueue& m_queue;
    Environment m_environment;
    /// The path of notify-send, if there is a desktop to send to.
    Result<std::string> m_sender;
    std::optional<std::string> m_noDesktopReason;
    CommandQueue m_desktop;
    CommandQueue m_command;
    /// Events that come close together are shown as one. Only the first few, and the gravest, are kept.
    Timer m_batch;
    std::vector<Event> m_unshown;
    std::int64_t m_unshownCount = 0;
    Duration m_nextShowing{};
};

} // namespace pitwall
