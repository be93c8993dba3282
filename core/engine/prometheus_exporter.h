#pragma once

#include "core/engine/job_counters.h"
#include "core/engine/server/subscriptions.h"
#include "core/monitor/health_monitor.h"

namespace pitwall {

/// Says in Prometheus's text format what the engine knows, on request and in the file that the settings name.
class PrometheusExporter {
public:
    PrometheusExporter(EventLoop& loop, const Settings& settings, Store& store, Journal& journal,
                       const Backends& backends, HealthMonitor& health, MachineSource machine);

    JobCounters& counters() { return m_counters; }
    /// Call it once a second, with this machine's devices freshly read.
    void tick(const std::vector<Device>& devices);
    void render(Receiver<std::string> done);

private:
    void addEnergy(const std::vector<Device>& devices);
    DeviceExtras extrasFor(const Machine& machine) const;
    void addJobStates(PrometheusText& text, const Machine& machine) const;
    void refreshFile();
    void writeFile(std::string text);

    const Settings& m_settings;
    const Journal& m_journal;
    const Backends& m_backends;
    HealthMonitor& m_health;
    MachineSource m_machine;
    JobCounters m_counters;
    std::string m_user;

    std::map<std::string, double> m_joules;
    Duration m_energyAddedAt = steadyClock();
    std::optional<std::string> m_writtenFile;
    Duration m_nextWrite{};
    bool m_isRefreshing = false;
    WorkLane m_renders;
    /// Apart, since the file's folder may hang.
    WorkLane m_writes;
};

} // namespace pitwall
