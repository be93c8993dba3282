#include "core/engine/services.h"

#include "core/engine/requests/requests.h"
#include "core/process/logout.h"
#include "core/system/identity.h"
#include "core/targets/registry/backend_factory.h"

namespace pitwall {
namespace {

constexpr std::size_t mostReadsAtOnce = 8;
constexpr Duration logoutCheckInterval = std::chrono::seconds(10);

} // namespace

Services::Services(EventLoop& loop, const StatePaths& paths, Server& server, Task onJobsChanged)
    : m_loop(loop), m_paths(paths), m_store(paths.database()), m_settings(m_store.settings()),
      m_journal(loop, m_store,
                [this, onJobsChanged](const std::set<JobId>& jobs) {
                    m_subscriptions.jobsChanged(jobs);
                    m_summaries.jobsChanged(jobs);
                    m_chooser.wake();
                    onJobsChanged();
                }),
      m_queue(loop, m_journal, m_store, m_backends, *this),
      m_health(m_store, m_journal, m_settings, m_queue.scheduler().pool(),
               [this](const Event& event, bool isNew) { takeEvent(event, isNew); }),
      m_monitor(
          loop, paths, [this] { return m_runner.runningJobs(); },
          [this](DeviceSamples& samples) {
              m_health.assess(samples, m_backends.statuses());
              refreshInventory();
          }),
      m_recorder(loop, paths, m_journal, m_health, [this] { return m_runner.runningJobs(); }),
      m_runner(backendContext(), m_monitor, [this] { refreshInventory(); }), m_strays(loop, m_monitor),
      m_configuration(m_settings, m_store, m_journal, m_queue, m_backends, m_monitor),
      m_admission(loop, paths, m_store, m_journal, m_queue, m_backends, m_monitor,
                  [this](const BatchPlan& plan) { m_dask.checkLaunch(plan); }),
      m_retention(loop, paths, m_settings, m_store, m_journal, m_queue, m_runs),
      m_views(paths, m_store, m_journal, m_queue, m_backends, m_health, m_recorder, m_runs, m_code),
      m_dask(loop, paths, m_journal, m_queue, m_admission, m_backends, m_configuration),
      m_notifier(loop, paths, m_settings, m_store, m_journal, m_queue, m_views, m_health),
      m_subscriptions(loop, server, m_queue, m_views, m_backends, [this] { return ownMachine(); }),
      m_prometheus(loop, m_settings, m_store, m_journal, m_backends, m_health, [this] { return machine(); }),
      m_logoutWarning(logoutWarning(m_ledger.user())), m_reads(loop, mostReadsAtOnce),
      m_openBackends(m_backends.open(
          backendContext(), openLocalBackend(backendContext(), m_monitor, m_runner),
          [this](const Target& target) { return openBackend(target, backendContext(), m_monitor, m_runner); })) {
    for (auto& provider : openDeviceProviders(loop, paths))
        m_monitor.add(std::move(provider));
    m_monitor.releaseDrivers(m_settings.driverReleasedUntil);
    m_backends.setTargets(m_settings.targets);
    // The inventory comes last: nothing may start until every adopted job has its devices back.
    m_queue.enqueue(m_store.unfinishedJobs());
    refreshInventory();
    m_store.reportDamageTo([this](const Damage& damage) { takeDamage(damage); });
    m_retention.applySetting();
}

BackendContext Services::backendContext() {
    return {m_loop, m_paths, m_store, m_journal, m_health, m_queue, m_readings, m_ledger};
}

void Services::refreshInventory() {
    Inventory inventory = m_lostRuns.withheldFrom(m_monitor.inventory(m_settings));
    inventory.cap = m_runner.assess(m_queue.scheduler().count(Phase::Queued) > 0);
    m_queue.setInventory(std::move(inventory));
}

void Services::takeDamage(const Damage& damage) {
    // The store is in the middle of a read.
    m_loop.post([this, event = eventFor(damage)] {
        m_health.record(event);
        if (event.job)
            m_journal.announce(*event.job);
    });
}

void Services::serve(Router& router) {
    // An engine warns once, and not for each of a hundred jobs in a loop.
    serveSubmissions(router, m_admission, m_store, m_queue, m_runner,
                     [this] { return std::exchange(m_logoutWasMentioned, true) ? std::nullopt : m_logoutWarning; });
    serveJobQueries(router, m_lists, m_views, m_runs, m_queue, m_backends, m_subscriptions);
    serveMetrics(router, m_runs, m_queue);
    serveJobControl(router, m_queue, m_backends, m_retention, m_journal);
    serveSteering(router, m_editor, m_forwards, m_queue, m_backends, m_journal);
    serveLogs(router, m_reads, m_paths, m_backends);
    serveUsage(router, m_usage, m_queue, m_backends);
    serveMachine(
        router, [this] { return machine(); }, m_views, m_monitor, m_backends, m_subscriptions);
    servePrometheus(router, std::bind_front(&PrometheusExporter::render, &m_prometheus), m_monitor, m_backends);
    serveSettings(router, m_configuration, m_retention, m_dask, m_monitor, m_subscriptions);
    serveHealth(router, m_health, m_recorder, m_strays, m_configuration, m_monitor, m_backends, m_subscriptions,
                m_journal);
}

void Services::jobAdded(const JobRecord& job) {
    m_dask.add(job);
    m_forwards.adopt(job);
    m_prometheus.counters().adopt(job);
    if (isActive(job.state) || job.detail().progress.attempt > 1)
        m_runs.follow(job, false);
}

void Services::attemptEnded(const JobRecord& job) {
    m_runs.attemptEnded(job);
    m_recorder.attemptEnded(job.id);
    m_health.forgetJob(job.id);
}

void Services::takeEvent(const Event& event, bool isNew) {
    m_subscriptions.publishEvent(event);
    if (!isNew)
        return;
    m_notifier.announce(event);
    // What led up to a fault must survive the crash that may follow it.
    if (event.severity == Severity::Fault)
        m_recorder.saveSoon();
}

void Services::tick() {
    if (m_subscriptions.needsWholeTargets())
        m_backends.lookAtQueues([] {});
    m_runner.checkSupervisors();
    if (m_logoutWarning && steadyClock() >= m_nextLogoutCheck) {
        m_nextLogoutCheck = Duration::max();
        m_reads.run([user = m_ledger.user()](const std::stop_token&) { return logoutWarning(user); },
                    [this](const Result<std::optional<std::string>>& warning) {
                        m_logoutWarning = warning.valueOr(m_logoutWarning);
                        m_nextLogoutCheck = steadyClock() + logoutCheckInterval;
                    });
    }

    m_monitor.readHost([this, time = wallClock()](HostReadings& host) {
        m_health.assess(host);
        if (!std::exchange(m_tickAwaitsSample, true))
            m_monitor.afterFreshSample([this, time] { record(time); });
    });
}

void Services::record(TimePoint time) {
    m_tickAwaitsSample = false;
    Observation observation{time, m_monitor.host(), m_queue.devices()};
    m_prometheus.tick(observation.devices);
    m_runs.assess(observation.devices, m_monitor.host());
    m_reclaimer.assess();
    m_usage.tick(observation.devices);
    m_recorder.record(std::move(observation), [this] { m_subscriptions.publishMachine(true); });
}

Machine Services::machine() {
    Machine whole = ownMachine();
    m_backends.addDevicesTo(whole);
    return whole;
}

Machine Services::ownMachine() {
    const auto& cgroupRoot = m_runner.cgroupRoot();
    return {.hostName = hostName(),
            .simulated = m_paths.isSimulated(),
            .time = wallClock(),
            .host = m_monitor.host(),
            .driver = m_monitor.driver(),
            .drivers = m_monitor.drivers(),
            .devices = m_queue.devices(),
            .targets = m_backends.statuses(),
            .daskClusters = m_dask.statuses(),
            .settings = m_settings,
            .queue = m_views.summary(),
            .noCgroupReason = cgroupRoot ? std::nullopt : std::optional(cgroupRoot.error().message),
            .logoutWarning = m_logoutWarning,
            .storeProblem = m_journal.problem(),
            .historyProblem = m_recorder.problem(),
            .noDesktopReason = m_notifier.noDesktopReason()};
}

void Services::reportNewDatabase(const std::string& damage, const std::string& keptAs) {
    // The old queue's jobs may still be running, and nothing says on which devices.
    m_configuration.set({.hostDrained = true});
    m_health.record({.severity = Severity::Fault,
                     .kind = "database_damaged",
                     .message = fmt::format("{}. It is kept as {}, and the queue has started afresh.", damage, keptAs),
                     .nextStep =
                         "Jobs that were running carry on unwatched, so this machine is drained. Resume it once they "
                         "are done. sqlite3's .recover may save the rest."});
}

void Services::refuseJobs(bool refuses) {
    const Error why = failure("The engine is killing its jobs in order to stop. Try again in a moment.");
    m_admission.setRefusal(refuses ? std::optional(why) : std::nullopt);
}

void Services::finish(bool forGood) {
    m_recorder.finish();
    m_backends.saveHistories();
    m_readings.finish();
    m_ledger.finish();
    m_runner.revokePresync();
    m_journal.flush();
    (void)guarded("saving the counters", [this] { m_prometheus.counters().save(); });
    if (forGood)
        m_runner.sayFarewell();
}

} // namespace pitwall
