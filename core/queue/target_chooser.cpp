#include "core/queue/target_chooser.h"

#include "core/display/target_load.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration roundInterval = 250ms;
/// Room often comes within moments, and a submission is not free.
constexpr Duration patienceBeforeQueueing = 3s;
/// For a target to start a job for which it seemed to have room.
constexpr Duration timeToStart = 5s;
constexpr Duration restAfterTakingBack = 30s;
/// Two clusters that only seem to have room must not pass a job to and fro.
constexpr Duration timeBetweenMoves = 10min;

} // namespace

void TargetChooser::wake() {
    if (m_queue.scheduler().hasJobsWithChoice() && !m_nextRound.isPending())
        m_nextRound.start(roundInterval, [this] { chooseTargets(); });
}

TargetChooser::Room& TargetChooser::roomOn(const std::string& target, Rooms& rooms) {
    const auto [found, isNew] = rooms.try_emplace(target);
    Room& room = found->second;
    Backend* backend = isNew ? m_backends.find(target) : nullptr;
    if (!backend || !backend->capabilities().ownQueue)
        return room;
    room.backend = backend;
    backend->look([] {});
    const TargetSnapshot& snapshot = backend->snapshot();
    room.isOpen = room.isUnqueued = snapshot.isLive() && !snapshot.status.noJobsReason;
    for (const auto& [id, since] : m_sent) {
        if (const JobRecord& job = *m_journal.live(id); job.batch->spec.target == target) {
            room.isUnqueued = false;
            room.isOpen &= !job.detail().placement.value().hadRoom;
        }
    }
    for (const Device& device : snapshot.devices) {
        if (room.isOpen && device.isFree() && !isHeld(device))
            room.freeCards.push_back(&device);
    }
    return room;
}

bool TargetChooser::takeRoom(Room& room, const Place& place) {
    const Resources& resources = place.resources;
    if (!room.isOpen)
        return false;
    const auto partition = place.cluster.over(room.backend->snapshot().status.target.defaults).partition;
    const JobSpec wanted{.resources = resources};
    std::map<std::optional<std::string>, std::vector<const Device*>> byNode;
    std::set<const Device*> taken;
    const int needed = resources.gpus * std::max(place.cluster.nodes, 1);
    for (auto card = room.freeCards.begin(); card != room.freeCards.end() && std::ssize(taken) < needed; ++card) {
        if (!isFreeFor(**card, wanted, partition))
            continue;
        if (auto& cards = byNode[(*card)->host]; cards.push_back(*card), std::ssize(cards) == resources.gpus)
            taken.insert(cards.begin(), cards.end());
    }
    if (needed == 0 || std::ssize(taken) < needed)
        return (needed == 0 || resources.gpuMemoryBytes) && !std::exchange(room.hasTrial, true);
    std::erase_if(room.freeCards, [&](const Device* card) { return taken.contains(card); });
    return true;
}

const Place* TargetChooser::findRoom(const JobRecord& job, Rooms& rooms, bool evenIfTried) {
    for (const bool wasTried : {false, true}) {
        for (const Place& place : job.terms()->places) {
            if (place.ownQueue && place.target != job.batch->spec.target &&
                m_leftAt.contains({job.id, place.target}) == wasTried && (!wasTried || evenIfTried) &&
                takeRoom(roomOn(place.target, rooms), place))
                return &place;
        }
    }
    return nullptr;
}

bool TargetChooser::canBeTakenBack(const JobRecord& job) const {
    const Backend& backend = m_backends.of(*job.batch);
    return !job.detail().handover || (backend.capabilities().withdrawsSurely && backend.snapshot().isLive());
}

/// A cluster that others use too may never have a card free, and gives one only to what waits in its queue.
void TargetChooser::queueElsewhere(const JobRecord& job, Rooms& rooms) {
    for (const Place& place : job.terms()->places) {
        Room& room = roomOn(place.target, rooms);
        if (room.isUnqueued && room.backend->capabilities().sharesQueue &&
            room.backend->capabilities().withdrawsSurely && steadyClock() >= m_restsUntil[place.target]) {
            room.isUnqueued = false;
            return m_queue.place(job.id, {place.target, false});
        }
    }
}

void TargetChooser::takeBack(Rooms& rooms) {
    const Duration now = steadyClock();
    std::vector<JobId> waiting;
    for (const auto& [id, since] : m_sent) {
        const JobRecord& job = *m_journal.live(id);
        const Backend& backend = m_backends.of(*job.batch);
        const auto& handover = job.detail().handover;
        // One at a time, or several would come back for one card.
        if (handover && handover->withdraws && backend.snapshot().isLive())
            return;
        if (canBeTakenBack(job) && (now - since > timeToStart || !job.detail().placement.value().hadRoom))
            waiting.push_back(id);
    }
    for (const JobId id : waiting) {
        const JobRecord& job = *m_journal.live(id);
        if (!m_queue.scheduler().hasRoomFor(id)) {
            if (!findRoom(job, rooms, !job.detail().handover))
                continue;
            m_leftAt[{id, job.batch->spec.targetName()}] = now;
        }
        m_restsUntil[job.batch->spec.targetName()] = now + restAfterTakingBack;
        return m_backends.of(*job.batch).withdraw(id, false);
    }
}

void TargetChooser::chooseTargets() {
    const Duration now = steadyClock();
    const auto earlier = std::exchange(m_sent, {});
    for (const JobId id : m_backends.handedOver()) {
        if (const JobRecord& job = *m_journal.live(id); job.detail().placement && job.state == JobState::Queued)
            m_sent[id] = earlier.contains(id) ? earlier.at(id) : now;
    }
    std::erase_if(m_leftAt, [&](const auto& entry) { return now - entry.second > timeBetweenMoves; });

    Rooms rooms;
    std::vector<JobId> unplaced;
    const Batch* lastRefused = nullptr;
    for (const JobId id : m_queue.scheduler().jobsWithChoice()) {
        const JobRecord& job = *m_journal.live(id);
        if (job.batch.get() == lastRefused || m_queue.scheduler().isActive(id))
            continue;
        if (const Place* place = findRoom(job, rooms, true)) {
            m_queue.place(id, {place->target});
        } else {
            lastRefused = job.batch.get();
            unplaced.push_back(id);
        }
    }
    takeBack(rooms);
    settleForLess(std::move(unplaced), rooms);
    wake();
}

/// What has found no room for a while pre-empts here if it can, and otherwise waits in a cluster's queue.
void TargetChooser::settleForLess(std::vector<JobId> unplaced, Rooms& rooms) {
    const Duration now = steadyClock();
    auto earlier = std::exchange(m_fullSince, {});
    RoomSought sought;
    for (const auto& [id, since] : m_sent) {
        if (const JobRecord& job = *m_journal.live(id); job.detail().placement && canBeTakenBack(job))
            sought.recallable.insert(id);
    }
    std::erase_if(unplaced, [&](JobId id) {
        const BatchId batch = m_journal.live(id)->batch->id;
        m_fullSince[batch] = earlier.try_emplace(batch, now).first->second;
        const bool hasWaited = now - m_fullSince[batch] >= patienceBeforeQueueing;
        if (hasWaited)
            sought.inVain.insert(batch);
        return !hasWaited;
    });
    if (sought != std::exchange(m_sought, sought))
        m_queue.tell(std::move(sought));
    for (const JobId id : unplaced)
        queueElsewhere(*m_journal.live(id), rooms);
}

} // namespace pitwall
