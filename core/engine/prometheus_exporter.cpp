#include "core/engine/prometheus_exporter.h"

#include "core/devices/host/host_sampler.h"
#include "core/system/file.h"

#include <unistd.h>

namespace pitwall {
namespace {

constexpr Duration fileInterval = std::chrono::seconds(15);
// After a longer gap, as when the machine slept, nothing is known of the power in between.
constexpr Duration longestPowerGap = std::chrono::seconds(5);

} // namespace

PrometheusExporter::PrometheusExporter(EventLoop& loop, const Settings& settings, Store& store, Journal& journal,
                                       const Backends& backends, HealthMonitor& health, MachineSource machine)
    : m_settings(settings), m_journal(journal), m_backends(backends), m_health(health), m_machine(std::move(machine)),
      m_counters(store), m_user(userName(geteuid())), m_writtenFile(settings.prometheusFile), m_renders(loop),
      m_writes(loop) {
    journal.reportWritesTo([this](const JobRecord& job) { m_counters.count(job); });
}

void PrometheusExporter::tick(const std::vector<Device>& devices) {
    addEnergy(devices);
    const bool isDue = m_writtenFile != m_settings.prometheusFile || (m_writtenFile && steadyClock() >= m_nextWrite);
    if (isDue && !m_isRefreshing)
        refreshFile();
}

void PrometheusExporter::addEnergy(const std::vector<Device>& devices) {
    const Duration gap = steadyClock() - m_energyAddedAt;
    m_energyAddedAt += gap;
    const double seconds = gap <= longestPowerGap ? toSeconds(gap) : 0;
    for (const Device& device : devices) {
        if (const auto watts = device.readings.powerWatts)
            m_joules[device.id] += *watts * seconds;
    }
}

void PrometheusExporter::refreshFile() {
    m_isRefreshing = true;
    m_nextWrite = steadyClock() + fileInterval;
    render([this](Result<std::string> text) {
        m_isRefreshing = static_cast<bool>(text);
        if (text)
            writeFile(std::move(*text));
    });
}

void PrometheusExporter::writeFile(std::string text) {
    const auto file = m_settings.prometheusFile;
    m_writes.run(
        [file, before = std::exchange(m_writtenFile, file), text = std::move(text)](const std::stop_token&) {
            // node_exporter would serve it for ever.
            if (before && before != file)
                unlink(before->c_str());
            return file ? writeAtomically(*file, text, readableByAll) : Status(Done{});
        },
        [this](const Status& written) {
            m_isRefreshing = false;
            m_health.setPrometheusProblem(written ? std::nullopt : std::optional(written.error().message));
        });
}

void PrometheusExporter::render(Receiver<std::string> done) {
    // A full disk has an alert of its own, and is when the rest matters most.
    (void)tryCall([this] { return m_counters.save(), Done{}; });
    const auto machine = std::make_shared<const Machine>(m_machine());
    PrometheusText text;
    text.beginFamily("build_info", "gauge", "The version of Pitwall.");
    text.add({{"version", PITWALL_VERSION}}, 1);
    text.beginFamily("export_timestamp_seconds", "gauge", "When this text was made.");
    text.add({}, toSeconds(machine->time.time_since_epoch()));
    addJobStates(text, *machine);
    m_counters.addTo(text);
    m_renders.run(
        [text = std::move(text), machine, extras = extrasFor(*machine)](const std::stop_token&) mutable {
            addTargetFamilies(text, *machine);
            addDeviceFamilies(text, *machine, extras);
            return text.take();
        },
        std::move(done));
}

DeviceExtras PrometheusExporter::extrasFor(const Machine& machine) const {
    DeviceExtras extras{.joules = m_joules};
    for (const Device& device : machine.devices) {
        for (const JobId job : device.jobs) {
            const Job* foreign = m_backends.foreignJob(job);
            extras.owners[job] = foreign ? foreign->billing.owner.value_or("") : isForeign(job) ? "" : m_user;
        }
    }
    return extras;
}

void PrometheusExporter::addJobStates(PrometheusText& text, const Machine& machine) const {
    std::map<std::string, std::map<JobState, int>> counts{{std::string(localTarget), {}}};
    std::set<std::string> silent;
    for (const TargetStatus& status : machine.targets) {
        counts.try_emplace(status.target.name);
        if (status.problem || !status.polledAt)
            silent.insert(status.target.name);
    }
    for (const auto& [id, job] : m_journal.liveJobs()) {
        const std::string target = job.batch->spec.targetName();
        ++counts[target][job.detail().handover && silent.contains(target) ? JobState::Unknown : job.state];
    }
    text.beginFamily("jobs", "gauge", "This queue's unfinished jobs.");
    for (auto& [target, byState] : counts) {
        using enum JobState;
        for (const JobState state : {Queued, Held, Starting, Running, Stopping, Unknown})
            text.add({{"target", target}, {"state", std::string(nameOf(state))}}, byState[state]);
    }
}

} // namespace pitwall
