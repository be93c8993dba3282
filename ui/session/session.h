#pragma once

#include "core/client/job_tables.h"
#include "core/model/submitter.h"
#include "core/protocol/device_changes.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/machine_messages.h"
#include "ui/session/job_cache.h"
#include "ui/session/request_lane.h"

#include <QSemaphore>

#include <future>

namespace pitwall {

class EmbeddedEngine;

template <class Request>
inline constexpr Lane laneFor = Lane::Actions;
template <>
inline constexpr Lane laneFor<ControlRequest> = Lane::Control;
// A kill must not overtake the drain before it, or the next job would start.
template <>
inline constexpr Lane laneFor<ConfigureRequest> = Lane::Control;
template <>
inline constexpr Lane laneFor<EndProcessRequest> = Lane::Chores;

/// The window's link to the engine, and its copy of what the engine has said. Use it from the window's thread.
class Session : public QObject {
    Q_OBJECT
public:
    /// With `useLoginPath`, jobs get the PATH of a login shell, as a program started from an icon lacks it.
    Session(StatePaths paths, Submitter submitter, bool useLoginPath);
    ~Session() override;

    const StatePaths& paths() const { return m_paths; }
    /// Null if it is gone, or not at hand: it is then fetched, and `jobsRefreshed` follows. Do not keep the pointer.
    const Job* job(JobId id) const { return m_jobs.find(id); }
    /// The same. It is as of the last `listRows`.
    const FoldedSweep* sweep(BatchId id) const { return m_jobs.find(id); }
    /// Calls `done` once those are at hand or gone, which may be at once. It takes at most a page of each.
    void load(QObject* context, const PeekRequest& wanted, const std::function<void(const Status&)>& done);
    /// The same for something that the user has asked for, whose failure is reported.
    void withJobs(QObject* context, const std::vector<JobId>& jobs, const std::function<void()>& done);
    /// `done` gets the `Rows` that were made of them, off this thread, as that walks through them all.
    template <class Rows>
    void listRows(QObject* context, const JobQuery& query, const std::function<void(Result<Rows>)>& done) {
        peekWith(
            Lane::Rows, context, [query](Client& client) { return Result(Rows(fetchRows(client, query))); },
            [this, done](Result<Rows> rows) {
                if (rows)
                    m_jobs.expireSweeps();
                done(std::move(rows));
            });
    }

    /// Null until the engine has first answered.
    const Machine* machine() const { return m_machine ? &*m_machine : nullptr; }
    const std::vector<Device>& devices() const;
    /// It rises when the devices of targets change, or any move in memory. A view of thousands redraws only then.
    int devicesVersion() const { return m_devicesVersion; }
    /// Null if there is none of that name.
    const TargetStatus* target(std::string_view name) const;
    const std::map<EventId, Event>& events() const { return m_events; }
    /// False until the engine has first listed them.
    bool knowsEvents() const { return m_knowsEvents; }
    /// Why there is no engine. What is shown meanwhile is the last that was heard.
    const std::optional<std::string>& outage() const { return m_outage; }
    void reconnect() { m_retry.release(); }
    /// While nobody can see the window, the readings that come in are left unread, and only the last is kept.
    void setResting(bool resting);

    /// Asks for these jobs again. A reason for waiting or an estimate changes without the job itself changing,
    /// so they are fetched for the rows in view in place of being sent for a whole queue.
    void refresh(const std::vector<JobId>& jobs);

    /// What jobs inherit from this window. It may take seconds to be known, so wait for it on another thread.
    std::shared_future<Submitter> submitter() const { return m_submitter; }

    /// `work` runs on the lane's thread, and gets its client and the `submitter`. `done` gets a Result.
    template <class Work, class Receiver>
    void perform(Lane lane, QObject* context, Work work, Receiver done) {
        run(
            lane, context,
            [work = std::move(work), submitter = m_submitter](Client& client) { return work(client, submitter.get()); },
            std::move(done));
    }

    template <class Request, class Receiver>
    void call(QObject* context, Request request, Receiver done) {
        run(
            laneFor<Request>, context, [request = std::move(request)](Client& client) { return client.call(request); },
            std::move(done));
    }

    /// For what the window asks by itself, which must not start an engine that the user has just stopped.
    template <class Request, class Receiver>
    void peek(QObject* context, Request request, Receiver done, Lane lane = Lane::Views) {
        const auto ask = [request = std::move(request)](Client& client) {
            return Result(askConnected(client, request));
        };
        peekWith(lane, context, ask, std::move(done));
    }

    /// The same for `work`, which gets the client and returns a Result.
    template <class Work, class Receiver>
    void peekWith(Lane lane, QObject* context, Work work, Receiver done) {
        const auto ask = [work = std::move(work)](Client& client) {
            return client.attach() ? work(client) : failure("there is no engine");
        };
        run(lane, context, ask, std::move(done));
    }

    /// For a request whose effect shows by itself. Only its failure is reported.
    template <class Request>
    void send(Request request) {
        call(this, std::move(request), [this](const auto& reply) {
            if (!reply)
                emit problem(QString::fromStdString(reply.error().message));
        });
    }

signals:
    /// Jobs have come or gone, or changed in a way that may move their rows.
    void rowsChanged();
    void jobsChanged();
    /// Sorted.
    void jobsGone(const std::vector<pitwall::JobId>& jobs);
    /// Jobs have been fetched, or their notes and estimates have.
    void jobsRefreshed();
    void machineChanged();
    /// Another second is in the history.
    void ticked();
    void eventsChanged();
    void problem(const QString& message);

private:
    template <class Work, class Receiver>
    void run(Lane lane, QObject* context, Work work, Receiver done) {
        m_lanes[static_cast<std::size_t>(lane)]->run(context, std::move(work), std::move(done));
    }

    Client::EngineStarter engineStarter() const;
    void learnLoginPath();
    void apply(MachineUpdate update);
    void apply(DeviceChanges changes);
    void takeChanges();
    void catchUp();
    void merge(std::vector<Event> events);
    void fetchWanted();

    // These run on the watcher's thread.
    void watch();
    Status follow();
    /// False if the engine has gone.
    bool fetchEvents();
    void receive(const Frame& notice);
    void post(std::function<void()> change);

    StatePaths m_paths;
    std::shared_ptr<EmbeddedEngine> m_engine;
    Client m_watchClient;
    std::shared_future<Submitter> m_submitter;
    std::array<std::unique_ptr<RequestLane>, laneCount> m_lanes;
    std::thread m_watcher;
    std::atomic<bool> m_closing = false;
    QSemaphore m_retry;

    std::atomic<bool> m_resting = false;
    std::optional<Frame> m_unreadUpdate;
    JobCache m_jobs;
    bool m_isFetchingJobs = false;
    std::optional<Machine> m_machine;
    /// How many of its devices come before those of the targets.
    std::size_t m_ownDevices = 0;
    /// They wait until they make a whole list.
    std::vector<DeviceChanges> m_changes;
    int m_devicesVersion = 0;
    std::map<EventId, Event> m_events;
    bool m_knowsEvents = false;
    std::optional<std::string> m_outage;
};

} // namespace pitwall
