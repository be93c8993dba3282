#pragma once

#include "core/base/ids.h"
#include "core/process/attempt_record.h"
#include "core/system/event_loop.h"

#include <list>

namespace pitwall {

/// The engine's ends of its connections to supervisors. Idle ones are kept for the next job.
class SupervisorPool {
public:
    using RecordReceiver = std::function<void(JobId, const AttemptRecord&)>;

    /// `onGone` hears that a job's supervisor has exited or died.
    SupervisorPool(EventLoop& loop, Environment environment, RecordReceiver onRecord,
                   std::function<void(JobId)> onGone);

    /// Sets a supervisor aside for the job, and returns its address.
    Result<std::string> assign(JobId job);
    /// Reconnects to the supervisor that an earlier engine used. False if it is gone.
    bool adopt(JobId job, const std::string& address);
    void send(JobId job, const std::string& frame);
    /// Call it only along with storing the attempt's end, or two stored attempts could name the same supervisor.
    void release(JobId job);
    void sayFarewell();

private:
    struct Link {
        std::string address;
        std::optional<JobId> job;
        /// One that was adopted may be of another version.
        bool reusable = true;
        std::optional<Channel> channel;
    };

    Status startOne(const std::string& program);
    Link& connect(Fd socket, const std::string& address);
    std::list<Link>::iterator linkOf(std::optional<JobId> job);

    EventLoop& m_loop;
    Environment m_environment;
    RecordReceiver m_onRecord;
    std::function<void(JobId)> m_onGone;
    std::list<Link> m_links;
    std::string m_program;
    /// It stays good if the folder of Pitwall's programs is removed or is being rebuilt.
    Fd m_heldProgram;
};

} // namespace pitwall
