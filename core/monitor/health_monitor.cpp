#include "core/monitor/health_monitor.h"

#include "core/health/device_conditions.h"
#include "core/health/job_conditions.h"
#include "core/health/node_conditions.h"
#include "core/health/xids.h"
#include "core/model/timeline.h"
#include "core/monitor/card_alerts.h"
#include "core/monitor/inventory.h"
#include "core/system/identity.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr const char* commandSubject = "event command";
constexpr const char* prometheusSubject = "prometheus file";
constexpr const char* engineSubject = "engine";
constexpr const char* unclearedKind = "workers_not_cleared";
// A job can outlive a dead card for as long as its collectives wait, which is up to half an hour by default.
constexpr Duration reachOfAFault = 2h;
constexpr Duration reachOfAnXid = 10min;
// A fault is noticed by the sample that follows it.
constexpr Duration noticingDelay = 1min;
constexpr int mostLesserIncidents = 5;
constexpr std::string_view targetPrefix = "target:";
constexpr Duration outagePatience = 1min;

Moment now() {
    return {wallClock(), steadyClock()};
}

std::string subjectOfRun(JobId job) {
    return "run:" + toString(job);
}

std::string subjectOfWaste(JobId job) {
    return "waste:" + toString(job);
}

std::pair<const SampledDevice*, DriverState> cardNamed(const std::string& name, const DeviceSamples& samples) {
    for (const DeviceSample& sample : samples) {
        for (const SampledDevice& card : sample.cards) {
            if (card.device.answersTo(name))
                return {&card, sample.driver.state};
        }
    }
    throw ErrorException(
        badInput(fmt::format("there is no device '{}'; 'pitwall devices' lists them", abbreviated(name, 60))));
}

} // namespace

HealthMonitor::HealthMonitor(Store& store, Journal& journal, const Settings& settings, const ResourcePool& pool,
                             Watcher watcher)
    : m_journal(journal), m_settings(settings), m_pool(pool), m_watcher(std::move(watcher)),
      m_book(store.events(), bootId(), wallClock()) {}

Subject HealthMonitor::subjectFor(const Device& device) const {
    const auto holders = m_pool.holdersOf(device.id);
    return {device.id, device.label(), device.id, holders.size() == 1 ? std::optional(holders.front()) : std::nullopt};
}

void HealthMonitor::observe(const Subject& subject, std::vector<Condition> conditions, Moment now,
                            const AlertBook::Unread& isUnread) {
    // An engine that was started for one command gets one look, and must not call a hot card healthy.
    if (m_seen.insert(subject.id).second) {
        for (Condition& condition : conditions)
            condition.raiseAfter = {};
    }
    m_book.observe(subject, conditions, now, isUnread);
}

void HealthMonitor::assess(DeviceSamples& samples, const std::vector<TargetStatus>& targets) {
    const Moment moment = now();
    m_cardOf.clear();
    m_drivers.clear();
    for (const DeviceSample& sample : samples) {
        if (sample.gpuVendor)
            assessDriver(*sample.gpuVendor, sample.driver, moment);
        assessDevices(sample, moment);
    }
    assessTargets(targets, moment);
    forgetAbsent(leadingDriver(samples), targets);
    for (DeviceSample& sample : samples)
        annotate(sample);
    publish();
}

void HealthMonitor::assessDriver(const std::string& vendor, const DriverStatus& driver, Moment now) {
    // Stored alerts know the first by the bare word.
    const std::string subject = m_drivers.empty() ? "driver" : vendor + " driver";
    m_drivers.insert(subject);
    if (driver.state != DriverState::Starting && !driver.released)
        observe({subject, fmt::format("The {} driver", vendor)},
                driver.state == DriverState::Unreadable ? std::vector{driverCondition(driver)}
                                                        : std::vector<Condition>(),
                now);
}

void HealthMonitor::assessDevices(const DeviceSample& sample, Moment moment) {
    const bool unreadable = sample.driver.state == DriverState::Unreadable;
    // Slices follow their card.
    for (std::string whole; const SampledDevice& card : sample.cards) {
        const Device& device = card.device;
        m_cardOf[device.id] = device.slice ? whole : whole = device.id;
        takeXids(m_book, sample, device, m_settings, std::bind_front(&HealthMonitor::subjectFor, this), moment);
        if (device.node)
            assessNode(card, moment);
        else if (device.isGpu() && !unreadable)
            observe(subjectFor(device), conditionsOf(card, sample, m_book), moment,
                    [&](std::string_view kind) { return isUnread(kind, device.readings); });
    }
}

void HealthMonitor::assessNode(const SampledDevice& card, Moment now) {
    if (card.stale)
        return;
    const auto conditions = conditionsOf(*card.device.node, now.wall);
    // A node that goes from trouble to being stopped has not recovered.
    if (conditions.empty() && card.unknownBecause && !card.device.node->isReady())
        m_book.forget(card.device.id, now.wall);
    else
        observe(subjectFor(card.device), conditions, now,
                [&](std::string_view) { return conditions.empty() && card.unavailable && card.unknownBecause; });
}

void HealthMonitor::assessTargets(const std::vector<TargetStatus>& targets, Moment now) {
    for (const TargetStatus& status : targets) {
        std::vector<Condition> conditions;
        if (status.problem)
            conditions.push_back({"target_unreachable", Severity::Warning, "cannot be reached", *status.problem,
                                  outagePatience, outagePatience});
        if (status.problem || status.polledAt)
            observe({std::string(targetPrefix) + status.target.name, "The target " + status.target.name}, conditions,
                    now);
    }
}

void HealthMonitor::forgetAbsent(const DriverStatus& driver, const std::vector<TargetStatus>& targets) {
    const bool allGpusKnown = driver.state == DriverState::Ready || driver.state == DriverState::Absent;
    const bool allNodesKnown =
        std::ranges::all_of(targets, [](const TargetStatus& status) { return status.polledAt && !status.problem; });
    const auto isPresent = [&](const std::string& subject) {
        if (const auto pair = cardsOfPath(subject))
            return !allGpusKnown || (m_cardOf.contains(pair->first) && m_cardOf.contains(pair->second));
        if (subject == commandSubject)
            return m_settings.eventCommand.has_value();
        if (subject == prometheusSubject)
            return m_settings.prometheusFile.has_value();
        if (subject.starts_with(targetPrefix) || subject.starts_with(nodePrefix) || subject.starts_with(cardPrefix))
            return std::ranges::any_of(targets, [&](const TargetStatus& status) {
                return status.target.name == split(subject.substr(subject.find(':') + 1), '/').front();
            });
        if (const auto job = parseJobId(subject.substr(subject.find(':') + 1)))
            return m_journal.live(*job) && isActive(m_journal.live(*job)->state);
        return m_cardOf.contains(subject) || m_drivers.contains(subject) || subject == hostSubject ||
               subject == engineSubject || !(TpuName::parse(subject) ? allNodesKnown : allGpusKnown);
    };
    for (const std::string& subject : m_book.subjects()) {
        if (!isPresent(subject))
            m_book.forget(subject, wallClock());
    }
}

void HealthMonitor::reportUnclearedNode(const std::string& node, JobId job, const std::string& why) {
    m_book.latch(
        {node, node.substr(node.rfind('/') + 1), node, job},
        {unclearedKind, Severity::Fault, fmt::format("may still be running job {}", toString(job)),
         fmt::format("The workers could not be reached: {}. End its processes there, then return the node to service.",
                     why)},
        1, now());
    publish();
}

void HealthMonitor::reportCorruption(const Device& device, const std::string& evidence) {
    m_book.latch(subjectFor(device),
                 {"wrong_results", Severity::Fault, "gave wrong results in a benchmark: " + abbreviated(evidence, 200),
                  "Distrust what it has computed lately. Run the vendor's diagnostics, and ask them about it."},
                 1, now());
    publish();
}

void HealthMonitor::reportBrokenPath(const Device& from, const Device& to, const std::string& evidence) {
    latchBrokenPath(m_book, from, to, evidence, now());
    publish();
}

void HealthMonitor::setEventCommandProblem(const std::optional<std::string>& problem) {
    if (problem)
        m_book.latch({commandSubject, "The event command"},
                     {std::string(commandFailedKind), Severity::Warning, *problem,
                      "Correct it in Settings, or with 'pitwall config --on-event'."},
                     1, now());
    else
        m_book.forget(commandSubject, wallClock());
    publish();
}

void HealthMonitor::setPrometheusProblem(const std::optional<std::string>& problem) {
    std::vector<Condition> conditions;
    if (problem)
        conditions.push_back({"prometheus_file_failed", Severity::Warning, "is not being kept fresh. " + *problem,
                              "Correct it in Settings, or with 'pitwall config --prometheus-file'."});
    m_book.observe({prometheusSubject, "The Prometheus file"}, conditions, now());
    publish();
}

void HealthMonitor::setStartProblem(const std::optional<std::string>& problem, const std::string& remedy) {
    std::vector<Condition> conditions;
    if (problem)
        conditions.push_back({"cannot_start_jobs", Severity::Fault, "cannot start jobs. " + *problem, remedy, {}, 5s});
    m_book.observe({engineSubject, "Pitwall"}, conditions, now());
    publish();
}

void HealthMonitor::annotate(DeviceSample& sample) {
    const std::set<std::string> troubled = m_book.subjects();
    for (SampledDevice& card : sample.cards) {
        Device& device = card.device;
        device.brokenPeers = brokenPeersOf(device.id, troubled);
        Standing standing = std::ranges::max({m_book.standingOf(device.id), m_book.standingOf(m_cardOf.at(device.id))},
                                             {}, &Standing::health);
        // A card that cannot be read is faulty whatever the user waived before.
        if (card.fault)
            standing.health = Health::Faulty;
        device.quarantined = standing.health == Health::Faulty;
        if (device.isGpu() && sample.driver.state != DriverState::Ready && !device.quarantined)
            standing = {Health::Unknown, "cannot be read", sample.driver.problem};
        if (card.unknownBecause && (card.stale || standing.health == Health::Healthy))
            standing = {Health::Unknown, card.unknownBecause};
        device.health = standing.health;
        device.healthReason = std::move(standing.reason);
        device.nextStep = std::move(standing.nextStep);
    }
}

void HealthMonitor::assess(HostReadings& host) {
    const Subject subject{std::string(hostSubject), "This machine"};
    observe(subject, m_hostConditions.assess(host, steadyClock()), now());
    const Standing standing = m_book.standingOf(subject.id);
    host.health = standing.health;
    host.healthReason = standing.reason;
    publish();
}

void HealthMonitor::assessJob(JobId job, const std::vector<Device>& cards, Duration logSilence) {
    const JobRecord* record = m_journal.live(job);
    if (record && record->detail().progress.devices.size() == cards.size())
        m_cardReports[job] = {useOf(cards), logSilence, steadyClock()};
    const Duration patience = m_settings.stallAfter;
    m_book.observe({.id = subjectOf(job), .label = "Job " + toString(job), .job = job},
                   patience > Duration(0) ? jobConditions(cards, logSilence, patience) : std::vector<Condition>(),
                   now());
    publish();
}

void HealthMonitor::assessRun(JobId job, const std::vector<Condition>& conditions) {
    m_book.observe({.id = subjectOfRun(job), .label = "Job " + toString(job), .job = job}, conditions, now());
    publish();
}

void HealthMonitor::assessWaste(JobId job, const std::vector<Condition>& conditions) {
    m_book.observe({.id = subjectOfWaste(job), .label = "Job " + toString(job), .job = job}, conditions, now());
    publish();
}

HealthMonitor::CardReport HealthMonitor::cardsOf(JobId job) const {
    const auto report = m_cardReports.find(job);
    return report == m_cardReports.end() || steadyClock() - report->second.time > 2min ? CardReport() : report->second;
}

void HealthMonitor::forgetJob(JobId job) {
    m_cardReports.erase(job);
    m_book.forget(subjectOfWaste(job), wallClock());
    m_book.forget(subjectOfRun(job), wallClock());
    m_book.forget(subjectOf(job), wallClock());
    publish();
}

void HealthMonitor::record(Event event) {
    event.time = wallClock();
    m_book.record(std::move(event));
    publish();
}

std::vector<Event> HealthMonitor::acknowledge(const std::vector<std::string>& ids) {
    std::vector<Event> chosen = ids.empty() ? events() : std::vector<Event>();
    std::erase_if(chosen, [](const Event& event) { return !event.needsAttention(); });
    for (const std::string& text : ids) {
        const auto id = parseEventId(text);
        if (!id || !m_book.records().contains(*id))
            throw ErrorException(
                badInput(fmt::format("there is no event '{}'; 'pitwall events' lists them", abbreviated(text, 40))));
        chosen.push_back(m_book.records().at(*id).event);
    }
    for (Event& event : chosen)
        event.acknowledged = m_book.acknowledge(event.id.value());
    publish();
    return chosen;
}

void HealthMonitor::returnToService(const std::vector<std::string>& names, const DeviceSamples& samples) {
    std::vector<const Device*> chosen;
    for (const std::string& name : names) {
        const auto [card, driver] = cardNamed(name, samples);
        if (card->device.node && !card->device.node->recoverable)
            throw ErrorException(failure(fmt::format("{} {}, so it cannot take jobs.", card->device.label(),
                                                     card->device.healthReason.value_or("is gone"))));
        if (card->fault || (card->device.isGpu() && driver != DriverState::Ready))
            throw ErrorException(failure(fmt::format("{} cannot be read, so it cannot take jobs. {}",
                                                     card->device.label(), card->device.nextStep.value_or(""))));
        chosen.push_back(&card->device);
    }
    for (const Device* device : chosen) {
        for (const std::string& peer : device->brokenPeers)
            m_book.forget(subjectOfPath(device->id, peer), wallClock());
        if (!device->quarantined && device->brokenPeers.empty())
            continue;
        m_book.waive(device->id, wallClock());
        m_book.waive(m_cardOf.at(device->id), wallClock());
        record({.device = device->id, .kind = "returned", .message = device->label() + " was returned to service."});
    }
}

std::vector<Event> HealthMonitor::events() const {
    std::vector<Event> all;
    for (const auto& [id, record] : m_book.records())
        all.push_back(record.event);
    return all;
}

std::optional<std::string> HealthMonitor::warningFor(JobId job) const {
    std::vector<std::string> sentences;
    for (const std::string& subject : {subjectOfWaste(job), subjectOf(job), subjectOfRun(job)}) {
        for (const std::string& phrase : m_book.phrasesOf(subject))
            sentences.push_back("It " + phrase + '.');
    }
    return sentences.empty() ? std::nullopt : std::optional(join(sentences, " "));
}

std::vector<Event> HealthMonitor::incidentsFor(JobId job, const DeviceIds& devices, TimePoint startedAt,
                                               TimePoint finishedAt) const {
    std::set<std::optional<std::string>> cards(devices.begin(), devices.end());
    for (const std::string& device : devices) {
        if (m_cardOf.contains(device))
            cards.insert(m_cardOf.at(device));
    }
    std::vector<Event> incidents;
    const auto& records = m_book.records();
    int lesser = 0;
    for (auto next = records.rbegin(); next != records.rend(); ++next) {
        const Event& event = next->second.event;
        if (event.time < std::max(startedAt, finishedAt - reachOfAFault))
            break;
        if (!cards.contains(event.device) || event.time >= finishedAt + noticingDelay)
            continue;
        // On a shared card nothing tells whose program a lesser Xid was about.
        const bool aboutJob = event.job == job && event.time > finishedAt - reachOfAnXid;
        // A fault is often followed by a burst of lesser Xids, which must not crowd it out.
        if ((event.severity == Severity::Fault && event.kind != unclearedKind) ||
            (aboutJob && (event.kind == containedErrorKind || ++lesser <= mostLesserIncidents)))
            incidents.insert(incidents.begin(), event);
    }
    return incidents;
}

void HealthMonitor::publish() {
    const AlertBook::Changes changes = m_book.takeChanges();
    for (const EventId id : changes.dropped)
        m_journal.write([id](Store& store) { store.removeEvent(id); });
    for (const EventId id : changes.changed) {
        const EventRecord record = m_book.records().at(id);
        m_journal.write([record](Store& store) { store.saveEvent(record); });
        // The job's warning has changed with it.
        if (record.event.job && m_journal.live(*record.event.job))
            m_journal.announce(*record.event.job);
        m_watcher(record.event, std::ranges::count(changes.added, id) > 0);
    }
}

} // namespace pitwall
