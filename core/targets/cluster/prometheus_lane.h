#pragma once

#include "core/targets/cluster/cluster_readings.h"
#include "core/targets/cluster/driver_lane.h"
#include "core/targets/cluster/reading_rounds.h"

namespace pitwall {

/// Asks the site's Prometheus while somebody looks or a job of the user's runs, and fills in the time between.
class PrometheusLane {
public:
    PrometheusLane(EventLoop& loop, const TargetType& type, const ClusterDriver::Context& cluster,
                   const TargetSnapshot& snapshot, ClusterReadings& readings);

    ReadingRounds& rounds() { return m_rounds; }
    /// Keeps it asked for a while.
    void want();
    /// Null unless they have changed since the last call.
    std::shared_ptr<const CardHolders> takeHolders() { return std::exchange(m_newHolders, nullptr); }

private:
    bool beginRound();
    void takePresent(Result<PrometheusAnswer> answer);
    /// Returns false if nothing is missing.
    bool fillIn();
    void fail(const Error& error);

    const TargetSnapshot& m_snapshot;
    ClusterReadings& m_readings;
    Duration m_interval;
    Duration m_wantedUntil{};
    /// When the last answer about the present came. The past is filled in for an interval from then.
    Duration m_answeredAt{};
    std::int64_t m_cardCount = 0;
    /// Of the fill that is under way.
    std::chrono::seconds m_step{};
    std::shared_ptr<const std::set<std::string>> m_nodes;
    /// By device, the time of the last scrape that was recorded.
    std::unordered_map<std::string, TimePoint> m_recorded;
    CardHolders m_holders;
    std::shared_ptr<const CardHolders> m_newHolders;
    DriverLane m_lane;
    ReadingRounds m_rounds;
};

} // namespace pitwall
