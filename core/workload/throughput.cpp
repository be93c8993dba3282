#include "core/workload/throughput.h"

#include <algorithm>

namespace pitwall {
namespace {

// About the last ten runs decide, so that a changed program or driver is soon reflected.
constexpr double retention = 0.9;

std::optional<double> rateOf(const Throughput::Evidence& evidence) {
    return evidence.work > 0 && evidence.seconds > 0 ? std::optional(evidence.work / evidence.seconds) : std::nullopt;
}

} // namespace

Throughput::Evidence Throughput::learn(const std::string& family, const std::string& hardware, double workload,
                                       Duration runTime) {
    Evidence& evidence = m_families[family][hardware];
    evidence = {evidence.work * retention + workload,
                evidence.seconds * retention + toSeconds(std::max(runTime, Duration(1)))};
    return evidence;
}

void Throughput::restore(const std::string& family, const std::string& hardware, Evidence evidence) {
    m_families[family][hardware] = evidence;
}

void Throughput::fallBack(const std::string& family, const std::string& benchmark) {
    m_fallbacks[family] = benchmark;
    m_standIns.insert(benchmark);
}

void Throughput::copyFamily(const Throughput& other, const std::string& family) {
    if (const auto known = other.m_families.find(family); known != other.m_families.end())
        m_families.insert(*known);
    if (const auto fallback = other.m_fallbacks.find(family); fallback != other.m_fallbacks.end()) {
        fallBack(family, fallback->second);
        copyFamily(other, fallback->second);
    }
}

std::optional<double> Throughput::rateOn(const std::string& family, const std::string& hardware) const {
    if (const auto known = m_families.find(family); known != m_families.end() && known->second.contains(hardware))
        return rateOf(known->second.at(hardware));
    return m_fallbacks.contains(family) ? rateOn(m_fallbacks.at(family), hardware) : std::nullopt;
}

std::optional<Duration> Throughput::expectedTime(const std::string& family, const std::string& hardware,
                                                 double workload) const {
    const auto speed = rateOn(family, hardware);
    return speed ? std::optional(fromSeconds(workload / *speed)) : std::nullopt;
}

Duration Throughput::shortestTime(const std::string& family, double workload) const {
    Duration shortest = m_fallbacks.contains(family) ? shortestTime(m_fallbacks.at(family), workload) : Duration::max();
    if (const auto known = m_families.find(family); known != m_families.end()) {
        for (const auto& [hardware, evidence] : known->second) {
            if (const auto speed = rateOf(evidence))
                shortest = std::min(shortest, fromSeconds(workload / *speed));
        }
    }
    return shortest;
}

std::optional<double> Throughput::rate(const std::string& family) const {
    Evidence total;
    if (const auto known = m_families.find(family); known != m_families.end()) {
        for (const auto& [hardware, evidence] : known->second)
            total = {total.work + evidence.work, total.seconds + evidence.seconds};
    }
    return !hasEvidence(family) && m_fallbacks.contains(family) ? rate(m_fallbacks.at(family)) : rateOf(total);
}

std::optional<Duration> excessiveWait(double admittedWork, std::optional<double> workPerSecond, Duration limit) {
    if (!workPerSecond || *workPerSecond <= 0 || admittedWork / *workPerSecond <= toSeconds(limit))
        return std::nullopt;
    return fromSeconds(admittedWork / *workPerSecond);
}

} // namespace pitwall
