#include "core/engine/notifier.h"

#include "core/engine/sweep_news.h"
#include "core/health/symptoms.h"
#include "core/model/sweep.h"
#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr Duration gatheringTime(300);
constexpr Duration pauseBetweenBatches = std::chrono::seconds(10);
constexpr std::size_t mostListed = 4;

Result<std::string> findSender(const Environment& environment) {
    const auto bus = lookUp(environment, "DBUS_SESSION_BUS_ADDRESS");
    if (bus ? bus->empty() : !exists(lookUp(environment, "XDG_RUNTIME_DIR").value_or("/dev/null") + "/bus"))
        return failure("The engine was started outside a desktop.");
    auto program = findProgram("notify-send", environment, "/");
    return program ? program : failure("notify-send is not installed; on Debian it is in libnotify-bin.");
}

/// notify-send reads backslashes in a body as escapes, and the desktop then reads it as markup.
std::string asPlainBody(std::string_view text) {
    std::string body;
    for (const char character : text)
        body += character == '&'    ? "&amp;"
                : character == '<'  ? "&lt;"
                : character == '>'  ? "&gt;"
                : character == '\\' ? "\\\\"
                                    : std::string(1, character);
    return body;
}

} // namespace

Notifier::Notifier(EventLoop& loop, const StatePaths& paths, const Settings& settings, Store& store, Journal& journal,
                   const JobQueue& queue, JobViews& views, HealthMonitor& health)
    : m_paths(paths), m_settings(settings), m_store(store), m_journal(journal), m_queue(queue), m_views(views),
      m_environment(paths.serviceEnvironment()), m_sender(findSender(m_environment)),
      m_desktop(loop,
                [this](const auto& problem) {
                    if (problem)
                        m_noDesktopReason = "The last one failed: notify-send " + *problem + '.';
                }),
      m_command(loop, [&health](const auto& problem) { health.setEventCommandProblem(problem); }), m_batch(loop) {
    unsetVariable(m_environment, serviceVariable);
    if (!m_sender)
        m_noDesktopReason = m_sender.error().message;
}

Notifier::~Notifier() {
    showBatch();
}

void Notifier::announce(const Event& event) {
    // It would fail on the news of its own failure, without end.
    if (event.kind != commandFailedKind)
        runCommand(event);
    if (event.needsAttention())
        show(event);
}

void Notifier::announceFinished(const JobRecord& job) {
    const Batch& batch = *job.batch;
    // A lost job has a stored event.
    if (job.state != JobState::Lost && (m_sender || m_settings.eventCommand)) {
        const JobProgress& progress = job.detail().progress;
        const bool failed = job.state == JobState::Failed || progress.causeKind == CauseKind::Stalled;
        const auto renamed = m_store.annotationsOf(job.id).name;
        const auto nextStep =
            progress.nextStep || !progress.causeKind ? progress.nextStep : nextStepFor(*progress.causeKind);
        const Event event{
            .time = wallClock(),
            .severity = failed || progress.warning ? Severity::Warning : Severity::Info,
            .job = job.id,
            .kind = "job_" + std::string(nameOf(job.state)),
            .message = printable(fmt::format("Job {} ({}) {}{}.{}{}", toString(job.id),
                                             renamed > "" ? *renamed : SweepPoint(batch.spec, job.position).label(),
                                             job.state == JobState::Killed ? "was " : "", nameOf(job.state),
                                             failed && progress.cause ? ' ' + *progress.cause : "",
                                             progress.warning ? ' ' + *progress.warning : "")),
            .nextStep = failed ? nextStep : std::nullopt};
        runCommand(event);
        // Whoever leaves a shell has seen it end.
        if (progress.causeKind == CauseKind::Stalled ||
            (!batch.spec.terminal &&
             (failed || (job.state == JobState::Succeeded && (!batch.sweep() || progress.warning)))))
            show(event);
    }
    if (!batch.sweep() || (!m_sender && !m_settings.eventCommand) || m_queue.scheduler().hasUnfinishedJobs(batch.id))
        return;
    // The news must wait until the last run is read and stored.
    ++m_sweepsToAnnounce;
    const bool byUser = job.state == JobState::Killed && job.detail().progress.causeKind != CauseKind::EarlyStop;
    m_views.afterCatchingUp([this, sweep = batch.sweep().value(), byUser] {
        m_journal.afterSync([this, sweep, byUser] {
            --m_sweepsToAnnounce;
            (void)guarded("announcing a sweep", [&] { announceSweep(sweep, !byUser); });
        });
    });
}

void Notifier::announceSweep(BatchId id, bool onDesktop) {
    const auto sweep = m_store.batch(id);
    if (!sweep || std::ranges::any_of(m_store.batchesOf(id),
                                      [this](BatchId part) { return m_queue.scheduler().hasUnfinishedJobs(part); }))
        return;
    const Event event = newsOfSweep(m_store, *sweep);
    runCommand(event);
    if (onDesktop)
        show(event);
}

void Notifier::runCommand(const Event& event) {
    const auto& command = m_settings.eventCommand;
    if (command)
        m_command.add({"/bin/sh", {"sh", "-c", *command}, m_environment, homeDirectory()}, displayJson(event) + '\n');
}

void Notifier::show(const Event& event) {
    const Notify wanted = m_settings.notify;
    if (!m_sender || wanted == Notify::None || (wanted == Notify::Problems && event.severity == Severity::Info))
        return;
    ++m_unshownCount;
    m_unshown.push_back(event);
    std::ranges::stable_sort(m_unshown, std::greater(), &Event::severity);
    m_unshown.resize(std::min(m_unshown.size(), mostListed));
    if (!m_batch.isPending())
        m_batch.start(std::max(gatheringTime, m_nextShowing - steadyClock()), [this] { showBatch(); });
}

void Notifier::showBatch() {
    if (m_unshown.empty())
        return;
    const std::vector<Event> events = std::exchange(m_unshown, {});
    const std::int64_t count = std::exchange(m_unshownCount, 0);
    std::vector<std::string> lines;
    lines.reserve(events.size() + 1);
    for (const Event& event : events)
        lines.push_back(event.message + (count == 1 && event.nextStep ? ' ' + *event.nextStep : ""));
    if (count > std::ssize(events))
        lines.push_back(fmt::format("And {} more.", count - std::ssize(events)));

    const Severity gravest = events.front().severity;
    const std::string title = fmt::format("{}{}",
                                          gravest == Severity::Fault     ? "Fault"
                                          : gravest == Severity::Warning ? "Something needs a look"
                                                                         : "Finished",
                                          m_paths.isSimulated() ? " (simulated devices)" : "");
    m_noDesktopReason.reset();
    m_nextShowing = steadyClock() + pauseBetweenBatches;
    m_desktop.add({*m_sender,
                   {"notify-send", "--app-name=Pitwall", "--icon=pitwall",
                    gravest == Severity::Fault ? "--urgency=critical" : "--urgency=normal", "--", title,
                    asPlainBody(join(lines, "\n"))},
                   m_environment});
}

} // namespace pitwall
