// The part of HealthMonitor that is about clusters.

#include "core/monitor/health_monitor.h"

namespace pitwall {

void HealthMonitor::observeAll(const std::string& prefix,
                               const std::vector<std::pair<Subject, std::vector<Condition>>>& subjects) {
    const Moment moment{wallClock(), steadyClock()};
    std::set<std::string> gone = m_book.subjects();
    for (const auto& [subject, conditions] : subjects) {
        if (gone.erase(subject.id) > 0 || !conditions.empty())
            observe(subject, conditions, moment);
    }
    for (const std::string& subject : gone) {
        if (subject.starts_with(prefix))
            m_book.forget(subject, moment.wall);
    }
    publish();
}

void HealthMonitor::assessNodes(const std::string& target, const std::vector<Device>& devices) {
    const std::string prefix = fmt::format("{}{}/", nodePrefix, target);
    std::map<std::optional<std::string>, const Device*> worst;
    for (const Device& device : devices) {
        const Device*& known = worst[device.host];
        known = !known || device.health > known->health ? &device : known;
    }
    std::vector<std::pair<Subject, std::vector<Condition>>> nodes;
    for (const auto& [node, device] : worst) {
        nodes.push_back({{prefix + node.value_or(""), device->label(), device->id}, {}});
        if (device->health != Health::Healthy)
            nodes.back().second.push_back({"node_unavailable", Severity::Warning,
                                           device->healthReason.value_or("is not healthy"),
                                           "The cluster places no jobs on it. Its administrators can say more."});
    }
    observeAll(prefix, nodes);
}

void HealthMonitor::assessCards(const std::string& target,
                                const std::vector<std::pair<const Device*, std::vector<Condition>>>& cards) {
    std::vector<std::pair<Subject, std::vector<Condition>>> subjects;
    for (auto [card, conditions] : cards) {
        // Their readings come too seldom for a blip to be waited out.
        for (Condition& condition : conditions)
            condition.raiseAfter = {};
        subjects.push_back(
            {{std::string(cardPrefix) + card->id, card->label(), card->id, card->jobs.front()}, std::move(conditions)});
    }
    observeAll(fmt::format("{}{}/", cardPrefix, target), subjects);
}

void HealthMonitor::takeEventsOf(const std::string& target, const std::vector<Event>& events) {
    if (events.empty())
        return;
    TimePoint newest;
    // Format 1 marked no event, and its migration could mark only those of the targets that there were.
    std::set<std::pair<TimePoint, std::string>> unmarked;
    for (const auto& [id, record] : m_book.records()) {
        if (record.event.target == target)
            newest = std::max(newest, record.event.time);
    }
    for (const auto& [id, record] : m_book.records()) {
        if (!record.event.target && record.event.time > newest)
            unmarked.emplace(record.event.time, record.event.message);
    }
    for (Event event : events) {
        event.message.insert(0, target + ": ");
        if (event.time <= newest || unmarked.contains({event.time, event.message}))
            continue;
        event.target = target;
        // Its end comes as an event of its own.
        event.ongoing = false;
        m_book.record(std::move(event));
    }
    publish();
}

} // namespace pitwall
