#pragma once

#include "core/targets/backend.h"
#include "core/targets/cluster/driver_lane.h"

namespace pitwall {

/// Brings a cluster's own accounting into the ledger, a week at a time, and each past week only once.
class AccountingLane {
public:
    AccountingLane(const BackendContext& context, const TargetType& type, const ClusterDriver::Context& cluster)
        : m_loop(context.loop), m_usage(context.usage), m_target(cluster.target.name), m_patience(context.loop),
          m_lane(context.loop, type, cluster) {}
    ~AccountingLane() { answer(failure("it was removed or changed")); }

    /// `done` runs once the ledger has all from `from` until `fresh` or later, or with a failure if that takes long.
    void import(TimePoint from, TimePoint fresh, Receiver<Done> done);

private:
    using Range = std::pair<TimePoint, TimePoint>;

    void goOn(std::optional<Range> imported);
    void answer(const Status& outcome);

    EventLoop& m_loop;
    UsageLedger& m_usage;
    std::string m_target;
    Range m_wanted;
    bool m_isBusy = false;
    std::vector<Receiver<Done>> m_waiting;
    Timer m_patience;
    DriverLane m_lane;
};

} // namespace pitwall
