#pragma once

#include "core/system/event_loop.h"
#include "core/targets/cluster/driver.h"

#include <atomic>

namespace pitwall {

/// A driver with a lane of its own, so that a call which hangs holds up only those behind it. Work gets the driver, and
/// must own all else that it touches.
class DriverLane {
public:
    DriverLane(EventLoop& loop, const TargetType& type, ClusterDriver::Context context);
    /// Those who wait for an answer get a failure.
    ~DriverLane();

    template <class Work, class Then>
    void run(Work work, Then done) {
        m_lane.run([driver = m_driver, work = std::move(work)](const std::stop_token&) { return work(*driver); },
                   std::move(done));
    }

    /// For work that somebody waits for: `done` is called once, and with a failure if the cluster is slow.
    template <class Value>
    void ask(std::function<Value(ClusterDriver&)> work, Duration patience, Receiver<Value> done) {
        const std::uint64_t number = ++m_lastAsked;
        const auto givenUp = await(number, patience, done);
        run([work = std::move(work),
             givenUp](ClusterDriver& driver) { return *givenUp ? Result<Value>(Error()) : work(driver); },
            [this, number, done](Result<Value> result) {
                if (m_asked.erase(number) > 0)
                    done(std::move(result));
            });
    }

    std::size_t backlog() const { return m_lane.backlog(); }
    std::stop_token stopToken() const { return m_lane.stopToken(); }

private:
    using FailureReceiver = std::function<void(Error)>;
    struct Asker {
        std::unique_ptr<Timer> patience;
        FailureReceiver fail;
    };

    /// The flag is set when patience has run out, so that work which nobody waits for does not pile up.
    std::shared_ptr<const std::atomic<bool>> await(std::uint64_t number, Duration patience, FailureReceiver fail);

    EventLoop& m_loop;
    std::string m_target;
    WorkLane m_lane;
    std::shared_ptr<ClusterDriver> m_driver;
    std::map<std::uint64_t, Asker> m_asked;
    std::uint64_t m_lastAsked = 0;
};

} // namespace pitwall
