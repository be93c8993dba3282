#pragma once

#include "core/base/clock.h"

#include <map>
#include <set>

namespace pitwall {

/// How fast each family of runs gets through its workload on each kind of hardware.
class Throughput {
public:
    struct Evidence {
        double work = 0;
        double seconds = 0;
    };

    /// Adds a successful run, and returns the evidence to store. Older runs count for less and less.
    Evidence learn(const std::string& family, const std::string& hardware, double workload, Duration runTime);
    void restore(const std::string& family, const std::string& hardware, Evidence evidence);
    /// Where `family` has no evidence of its own, that of a benchmark stands in.
    void fallBack(const std::string& family, const std::string& benchmark);
    /// Takes over all that `other` knows of one family.
    void copyFamily(const Throughput& other, const std::string& family);
    bool standsIn(const std::string& benchmark) const { return m_standIns.contains(benchmark); }
    bool hasEvidence(const std::string& family) const { return m_families.contains(family); }
    bool knows(const std::string& family) const { return hasEvidence(family) || m_fallbacks.contains(family); }

    /// Nothing without evidence from that hardware.
    std::optional<Duration> expectedTime(const std::string& family, const std::string& hardware, double workload) const;
    /// No more than `expectedTime` on any hardware. The longest duration without evidence.
    Duration shortestTime(const std::string& family, double workload) const;
    /// Work per second of one run, over all hardware.
    std::optional<double> rate(const std::string& family) const;

private:
    std::optional<double> rateOn(const std::string& family, const std::string& hardware) const;

    std::map<std::string, std::map<std::string, Evidence>> m_families;
    std::map<std::string, std::string> m_fallbacks;
    std::set<std::string> m_standIns;
};

/// How long the work already admitted will take, if that is strictly above `limit`. The newcomer's own cost does
/// not count, and work is admitted while its speed is unknown.
std::optional<Duration> excessiveWait(double admittedWork, std::optional<double> workPerSecond, Duration limit);

} // namespace pitwall
