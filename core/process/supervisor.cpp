#include "core/process/supervisor.h"

#include "core/system/unix_socket.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace pitwall {
namespace {

// A job that is over by then wakes the engine once, not twice. Its record file has the start all along.
constexpr Duration startReportDelay(3);

/// The ending signals are swallowed too: at shutdown the job gets them as well, and its exit is still recorded.
Fd catchSignals() {
    (void)std::signal(SIGCHLD, SIG_DFL);
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ})
        sigaddset(&signals, signal);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

} // namespace

Supervisor::Supervisor(Fd engine, Fd listener, std::string service)
    : m_engine(std::move(engine)), m_listener(std::move(listener)), m_service(std::move(service)) {}

bool Supervisor::run() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const Fd signals = catchSignals();
    // Output alone does not make it look at the job's processes.
    for (std::optional<Duration> nextLook = Duration();;) {
        if (nextLook && steadyClock() >= nextLook) {
            const auto pause = m_job ? m_job->advance() : std::nullopt;
            nextLook = pause ? std::optional(steadyClock() + *pause) : std::nullopt;
        }
        if (m_reportStartAt && steadyClock() >= m_reportStartAt)
            report(m_job->record());
        if (!m_engine && !isBusy())
            break;

        // A new engine is let in only after everything that the old one sent has been read.
        std::array watched{pollfd{m_engine ? m_engine.get() : m_listener.get(), POLLIN, 0},
                           pollfd{signals.get(), POLLIN, 0}, pollfd{m_output.readable(), POLLIN, 0}};
        const auto wakeAt = m_reportStartAt ? m_reportStartAt : nextLook;
        const auto timeout =
            wakeAt ? std::clamp<Duration>(*wakeAt - steadyClock(), Duration(1), std::chrono::hours(1)).count() : -1;
        poll(watched.data(), watched.size(), static_cast<int>(timeout));

        for (signalfd_siginfo caught{}; watched[1].revents != 0 && read(signals.get(), &caught, sizeof caught) > 0;) {
        }
        if (watched[2].revents != 0)
            m_output.copy();
        if (watched[0].revents != 0 || watched[1].revents != 0)
            nextLook = Duration();
        if (watched[0].revents == 0)
            continue;
        if (m_engine) {
            readOrders();
        } else if ((m_engine = acceptFrom(m_listener.get())) && m_job) {
            m_engineSaidFarewell = false;
            report(m_job->record());
        }
    }

    m_listener = {};
    // An engine removes the record once it has stored the result.
    if (!m_job || !exists(m_job->recordPath()))
        return false;
    m_job->syncRecord();
    return !m_engineSaidFarewell;
}

void Supervisor::readOrders() {
    const auto fill = m_reader.fillFrom(m_engine.get());
    while (const auto frame = m_reader.next()) {
        if (auto launch = frame->as<LaunchOrder>(); launch && !isBusy())
            m_job.emplace(std::move(*launch), m_service, m_output,
                          [this](const AttemptRecord& record) { noteChange(record); });
        else if (const auto stop = frame->as<StopOrder>(); stop && m_job)
            m_job->stop(StopReason::Request, stop->grace);
        else if (const auto signal = frame->as<SignalOrder>(); signal && m_job)
            m_job->signal(signal->signal);
        else if (const auto limit = frame->as<LimitOrder>(); limit && m_job)
            m_job->setTimeLimit(limit->timeLimit);
        else if (const auto terminal = frame->as<TerminalOrder>(); terminal && m_job)
            m_job->openTerminal(*terminal);
        else if (frame->as<Farewell>())
            m_engineSaidFarewell = true;
    }
    if (fill == FrameReader::Fill::Ended) {
        m_engine = {};
        m_reader = {};
    }
}

void Supervisor::noteChange(const AttemptRecord& record) {
    if (record.phase == RunPhase::Running)
        m_reportStartAt = steadyClock() + startReportDelay;
    else
        report(record);
}

void Supervisor::report(const AttemptRecord& record) {
    m_reportStartAt.reset();
    if (m_engine)
        sendAll(m_engine.get(), frameText(record));
}

} // namespace pitwall
