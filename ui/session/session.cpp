#include "ui/session/session.h"

#include "core/health/alert_book.h"
#include "core/process/desktop_environment.h"
#include "core/protocol/cluster_messages.h"

#include <QMetaObject>

namespace pitwall {
namespace {

constexpr int retryIntervalMs = 2000;
constexpr int closingPatienceMs = 3000;

} // namespace

Session::Session(StatePaths paths, Submitter submitter, bool useLoginPath)
    : m_paths(std::move(paths)), m_engine(m_paths),
      m_client(m_paths, [this](const StatePaths&) { return m_engine.ensureRunning(); }),
      m_watchClient(m_paths, [this](const StatePaths&) { return m_engine.ensureRunning(); }),
      m_submitter(std::move(submitter)) {
    // It is first in line on the request thread, so no job can be launched before it is done.
    if (useLoginPath)
        m_requests.run(
            this, [this] { return m_submitter.environment = withLoginPath(m_submitter.environment); },
            [](const Environment&) {});
    m_watcher = std::thread([this] { watch(); });
}

Session::~Session() {
    // A launch or a kill from just before the window closed still goes through.
    m_requests.finish(closingPatienceMs);
    m_closing = true;
    m_client.interrupt();
    m_watchClient.interrupt();
    m_retry.release();
    m_requests.finish();
    m_watcher.join();
}

const Job* Session::job(JobId id) const {
    const auto found = m_jobs.find(id);
    return found == m_jobs.end() ? nullptr : &found->second;
}

const std::vector<Device>& Session::devices() const {
    static const std::vector<Device> none;
    return m_machine ? m_machine->devices : none;
}

const TargetStatus* Session::target(std::string_view name) const {
    for (std::size_t index = 0; m_machine && index < m_machine->targets.size(); ++index) {
        if (m_machine->targets[index].target.name == name)
            return &m_machine->targets[index];
    }
    return nullptr;
}

void Session::deliver(std::function<void()> change) {
    QMetaObject::invokeMethod(this, std::move(change));
}

void Session::watch() {
    while (!m_closing) {
        const Status followed = follow();
        // An engine that crashed or handed over is replaced at once.
        if (followed && !m_watchClient.engineWasStopped())
            continue;
        deliver([this, outage = followed ? "The engine was stopped. Running jobs carry on, but nothing starts."
                                         : followed.error().message] {
            m_outage = outage;
            emit machineChanged();
        });
        while (!m_retry.tryAcquire(1, retryIntervalMs) && !m_watchClient.attach()) {
        }
    }
}

Status Session::follow() {
    return attempt([this] {
        m_watchClient.call(WatchRequest{}).orThrow();
        const auto onNotice = [this](const Frame& frame) {
            if (auto list = frame.as<JobList>()) {
                deliver([this, list = std::move(*list)]() mutable {
                    merge(std::move(list.jobs));
                    drop(list.gone);
                });
            } else if (auto news = frame.as<EventList>()) {
                deliver([this, events = std::move(news->events)]() mutable { merge(std::move(events)); });
            } else if (auto update = frame.as<MachineUpdate>()) {
                deliver([this, update = std::move(*update)]() mutable {
                    m_machine = std::move(update.machine);
                    m_outage.reset();
                    emit machineChanged();
                    if (update.tick)
                        emit ticked();
                });
            }
        };
        // The pages come over the same connection as the notices, so the later of two copies is always the newer.
        for (ListRequest page;;) {
            auto list = m_watchClient.callConnected(page, onNotice);
            if (!list)
                return Done{};
            const bool more = list->jobs.size() == maxJobsPerPage;
            page.before = more ? list->jobs.back().id : JobId{};
            deliver([this, jobs = std::move(list->jobs)]() mutable { merge(std::move(jobs)); });
            if (!more)
                break;
        }
        auto foreign = m_watchClient.callConnected(ForeignJobsRequest{}, onNotice);
        if (!foreign)
            return Done{};
        replaceForeignJobs(std::move(foreign->jobs));

        auto stored = m_watchClient.callConnected(EventsRequest{}, onNotice);
        if (!stored)
            return Done{};
        deliver([this, events = std::move(stored->events)]() mutable { merge(std::move(events)); });
        while (const auto frame = m_watchClient.nextNotice())
            onNotice(*frame);
        return Done{};
    });
}

void Session::merge(std::vector<Job> jobs) {
    for (Job& job : jobs) {
        const JobId id = job.id;
        m_jobs[id] = std::move(job);
    }
    emit jobsChanged();
}

void Session::drop(const std::vector<JobId>& jobs) {
    if (jobs.empty())
        return;
    m_leaving.insert(jobs.begin(), jobs.end());
    emit jobsLeaving();
    for (const JobId id : std::exchange(m_leaving, {}))
        m_jobs.erase(id);
    emit jobsChanged();
}

void Session::replaceForeignJobs(std::vector<Job> jobs) {
    std::set<JobId> listed;
    for (const Job& job : jobs)
        listed.insert(job.id);
    deliver([this, listed = std::move(listed)] {
        std::vector<JobId> gone;
        for (const auto& [id, job] : m_jobs) {
            if (isForeign(id) && !listed.contains(id))
                gone.push_back(id);
        }
        drop(gone);
    });
    for (auto next = std::make_move_iterator(jobs.begin()); next.base() != jobs.end();) {
        const auto first =
            std::exchange(next, next + std::min<std::ptrdiff_t>(maxJobsPerPage, jobs.end() - next.base()));
        deliver([this, part = std::vector(first, next)]() mutable { merge(std::move(part)); });
    }
}

void Session::merge(std::vector<Event> events) {
    for (Event& event : events) {
        const EventId id = event.id.value();
        m_events[id] = std::move(event);
    }
    // As the engine does, which sends no word of it.
    for (auto oldest = m_events.begin(); m_events.size() > AlertBook::maxEvents && oldest != m_events.end();)
        oldest = oldest->second.ongoing ? std::next(oldest) : m_events.erase(oldest);
    emit eventsChanged();
}

void Session::refresh(const std::vector<JobId>& jobs) {
    if (jobs.empty() || m_outage)
        return;
    peek(this, ShowRequest{selectionOf(jobs)}, [this](const Result<JobList>& list) {
        for (const Job& fresh : list ? list->jobs : std::vector<Job>()) {
            // The answer came by another connection and may be older than a notice, so it changes no state.
            if (const auto known = m_jobs.find(fresh.id); known != m_jobs.end() && known->second.state == fresh.state)
                known->second = fresh;
        }
        emit jobsRefreshed();
    });
}

} // namespace pitwall
