#pragma once

#include "core/devices/provider.h"
#include "core/health/alert_book.h"
#include "core/health/host_conditions.h"
#include "core/health/job_conditions.h"
#include "core/scheduler/resource_pool.h"
#include "core/store/journal.h"

namespace pitwall {

inline constexpr std::string_view commandFailedKind = "event_command_failed";

/// Judges the health of the devices, the driver, the host and running jobs, and keeps the events that come of it.
class HealthMonitor {
public:
    /// `isNew` is false for an event that has ended, been acknowledged or been counted again.
    using Watcher = std::function<void(const Event& event, bool isNew)>;

    HealthMonitor(Store& store, Journal& journal, const Settings& settings, const ResourcePool& pool, Watcher watcher);

    /// These two write their verdicts into what they are given.
    void assess(DeviceSamples& samples, const std::vector<TargetStatus>& targets);
    void assess(HostReadings& host);
    void assessJob(JobId job, const std::vector<Device>& cards, Duration logSilence);
    /// For what its output shows, on whatever target it runs.
    void assessRun(JobId job, const std::vector<Condition>& conditions);
    /// For the warning that it will be reclaimed.
    void assessWaste(JobId job, const std::vector<Condition>& conditions);
    void forgetJob(JobId job);

    struct CardReport {
        CardUse use = CardUse::Unknown;
        Duration logSilence{};
        Duration time{};
    };
    /// As of the last `assessJob`, unless that is stale or saw only some of the job's cards.
    CardReport cardsOf(JobId job) const;

    /// Raises one alert for each node of a cluster whose devices are not healthy.
    void assessNodes(const std::string& target, const std::vector<Device>& devices);
    /// For those of a cluster's cards that the user's own jobs hold.
    void assessCards(const std::string& target,
                     const std::vector<std::pair<const Device*, std::vector<Condition>>>& cards);
    const std::vector<int>& applicationXids() const { return m_settings.applicationXids; }
    /// Keeps those of a host's own events that are newer than the last that it gave.
    void takeEventsOf(const std::string& target, const std::vector<Event>& events);
    /// Quarantines a node on which a job may still be running.
    void reportUnclearedNode(const std::string& node, JobId job, const std::string& why);
    void reportCorruption(const Device& device, const std::string& evidence);
    /// Keeps the two out of one job until either is returned to service, or the machine reboots.
    void reportBrokenPath(const Device& from, const Device& to, const std::string& evidence);
    /// One alert stands for all the failures of the user's event command, until it works again.
    void setEventCommandProblem(const std::optional<std::string>& problem);
    void setPrometheusProblem(const std::optional<std::string>& problem);
    /// One fault stands for all that keeps the engine from starting jobs. Call it often.
    void setStartProblem(const std::optional<std::string>& problem, const std::string& remedy);
    /// For something that is over at once.
    void record(Event event);

    /// These two throw ErrorException, and then change nothing.
    std::vector<Event> acknowledge(const std::vector<std::string>& ids);
    void returnToService(const std::vector<std::string>& names, const DeviceSamples& samples);

    std::vector<Event> events() const;
    std::optional<std::string> warningFor(JobId job) const;
    /// What happened to the job's cards recently enough to have ended it.
    std::vector<Event> incidentsFor(JobId job, const DeviceIds& devices, TimePoint startedAt,
                                    TimePoint finishedAt) const;

private:
    static constexpr std::string_view nodePrefix = "node:";
    static constexpr std::string_view cardPrefix = "card:";

    /// All the subjects that begin with `prefix`.
    void observeAll(const std::string& prefix, const std::vector<std::pair<Subject, std::vector<Condition>>>& subjects);
    Subject subjectFor(const Device& device) const;
    void assessDriver(const std::string& vendor, const DriverStatus& driver, Moment now);
    void assessDevices(const DeviceSample& sample, Moment moment);
    void assessNode(const SampledDevice& card, Moment now);
    void assessTargets(const std::vector<TargetStatus>& targets, Moment now);
    void forgetAbsent(const DriverStatus& driver, const std::vector<TargetStatus>& targets);
    void observe(const Subject& subject, std::vector<Condition> conditions, Moment now,
                 const AlertBook::Unread& isUnread = {});
    void annotate(DeviceSample& sample);
    void publish();

    Journal& m_journal;
    const Settings& m_settings;
    const ResourcePool& m_pool;
    Watcher m_watcher;
    AlertBook m_book;
    HostConditions m_hostConditions;
    /// The card of each MIG slice, and of each whole card itself.
    std::map<std::string, std::string> m_cardOf;
    std::set<std::string> m_drivers;
    std::set<std::string> m_seen;
    std::map<JobId, CardReport> m_cardReports;
};

} // namespace pitwall
