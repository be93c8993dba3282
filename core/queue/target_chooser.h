#pragma once

#include "core/queue/job_queue.h"

namespace pitwall {

/// Sends jobs with a choice of targets to one that has room. The scheduler starts them here by itself.
///
/// It judges room by what a target last showed, and leaves the rest to that target's own scheduler. A wrong guess costs
/// only time: a job that waits there is taken back once another of its targets has room, if that can be done for
/// certain.
class TargetChooser {
public:
    TargetChooser(EventLoop& loop, const Journal& journal, JobQueue& queue, Backends& backends)
        : m_journal(journal), m_queue(queue), m_backends(backends), m_nextRound(loop) {}

    /// Call it whenever jobs have changed.
    void wake();

private:
    /// What a target offers in this round.
    struct Room {
        Backend* backend = nullptr;
        /// It answers, and has started every job for which it seemed to have room.
        bool isOpen = false;
        /// No job with a choice waits there at all.
        bool isUnqueued = false;
        std::vector<const Device*> freeCards;
        /// Where cards say nothing of room, it gets one job at a time, and another once that has started.
        bool hasTrial = false;
    };
    using Rooms = std::map<std::string, Room>;

    void chooseTargets();
    Room& roomOn(const std::string& target, Rooms& rooms);
    static bool takeRoom(Room& room, const Place& place);
    /// The first of the job's other targets that has room, which is then spoken for.
    const Place* findRoom(const JobRecord& job, Rooms& rooms, bool evenIfTried);
    bool canBeTakenBack(const JobRecord& job) const;
    void settleForLess(std::vector<JobId> unplaced, Rooms& rooms);
    void queueElsewhere(const JobRecord& job, Rooms& rooms);
    void takeBack(Rooms& rooms);

    const Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    Timer m_nextRound;
    /// Those that have been sent to a target and have not started there, since when.
    std::map<JobId, Duration> m_sent;
    /// Since when each batch has found no room.
    std::map<BatchId, Duration> m_fullSince;
    /// What the scheduler was last told.
    RoomSought m_sought;
    /// Until when no job goes to wait in each target's queue.
    std::map<std::string, Duration> m_restsUntil;
    /// When each job was taken from each cluster for another.
    std::map<std::pair<JobId, std::string>, Duration> m_leftAt;
};

} // namespace pitwall
