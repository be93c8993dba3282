#pragma once

#include "core/client/client.h"
#include "ui/session/worker.h"

#include <QDeadlineTimer>

namespace pitwall {

/// Requests keep their order within a lane, and never wait for another lane.
enum class Lane {
    /// Kill, hold, release and drain.
    Control,
    /// Whatever else the user does: launching, clearing, changing a target.
    Actions,
    /// What the window asks by itself to keep its views fresh.
    Views,
    /// The rows of a table, which may take a second to find.
    Rows,
    /// The jobs that are in sight.
    Jobs,
    /// Results and curves, which may have to wait for a long log to be read.
    Metrics,
    /// Usage, which may have to wait for a cluster's accounting.
    Reports,
    /// What a form asks while it is being filled in.
    Checks,
    /// What may take long: writing a file, ending a stray process, the doctor's checks.
    Chores
};

inline constexpr std::size_t laneCount = static_cast<std::size_t>(Lane::Chores) + 1;

/// A thread with its own connection to the engine. It has neither until it is used.
class RequestLane {
public:
    RequestLane(const StatePaths& paths, Client::EngineStarter startEngine) : m_client(paths, std::move(startEngine)) {}

    /// `work` gets the client. The rest is as for a Worker.
    template <class Work, class Receiver>
    void run(QObject* context, Work work, Receiver done) {
        const auto task = [this, work = std::move(work)] {
            m_client.forgetEndedConnection();
            return work(m_client);
        };
        m_worker.run(context, task, std::move(done));
    }

    /// Returns whether all that was asked for has been done by then.
    bool finish(const QDeadlineTimer& deadline) { return m_worker.finish(static_cast<int>(deadline.remainingTime())); }
    /// Makes the request under way and all later ones fail.
    void interrupt() { m_client.interrupt(); }

private:
    Client m_client;
    Worker m_worker;
};

} // namespace pitwall
