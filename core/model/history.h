#pragma once

#include "core/model/clock.h"
#include "core/model/ids.h"

#include <map>

namespace pitwall {

/// Percentages read at one moment, by series: a device's id or `cpuSeries`. A missing reading is left out.
struct LoadSample {
    TimePoint time;
    std::map<std::string, double> percent;

    static void describe(auto& self, auto&& key) {
        key("time", self.time);
        key("percent", self.percent);
    }
};

/// The series for a job's processes, where 100 is one busy CPU.
inline std::string cpuSeries(JobId job) {
    return "cpu:" + toString(job);
}

struct LoadPoint {
    TimePoint time;
    double percent = 0;
};

/// The last quarter of an hour of load.
class LoadHistory {
public:
    static constexpr Duration span = std::chrono::minutes(15);

    void add(const LoadSample& sample);
    /// The series between two times, in unbroken stretches: time that was not observed is a gap.
    std::vector<std::vector<LoadPoint>> stretches(const std::string& series, TimePoint from, TimePoint to) const;
    /// Everything held, in a form that `add` takes.
    std::vector<LoadSample> samples() const;

private:
    std::map<std::string, std::vector<LoadPoint>> m_series;
};

} // namespace pitwall
