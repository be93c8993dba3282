#include "core/targets/cluster/driver_lane.h"

namespace pitwall {

DriverLane::DriverLane(EventLoop& loop, const TargetType& type, ClusterDriver::Context context)
    : m_loop(loop), m_target(context.target.name), m_lane(loop) {
    context.stop = m_lane.stopToken();
    m_driver = type.open(context);
}

DriverLane::~DriverLane() {
    for (const auto& [number, asker] : m_asked)
        m_loop.post([fail = asker.fail] { fail(failure("The target was removed or changed")); });
}

std::shared_ptr<const std::atomic<bool>> DriverLane::await(std::uint64_t number, Duration patience,
                                                           FailureReceiver fail) {
    auto givenUp = std::make_shared<std::atomic<bool>>();
    const Asker& asker = m_asked[number] = {std::make_unique<Timer>(m_loop), std::move(fail)};
    asker.patience->start(patience, [this, number, givenUp] {
        *givenUp = true;
        m_asked.extract(number).mapped().fail(failure(m_target + " is slow to answer."));
    });
    return givenUp;
}

} // namespace pitwall
