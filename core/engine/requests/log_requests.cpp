#include "core/engine/requests/requests.h"
#include "core/protocol/cluster_messages.h"

#include <fcntl.h>

namespace pitwall {

void serveLogs(Router& router, WorkLane& lane, const StatePaths& paths, Backends& backends) {
    router.on<FollowLogRequest>([&](const FollowLogRequest& request, const Reply<Done>& reply) {
        backends.afterFirstAnswersOfQueues([=, &backends] {
            Backend* backend = backends.of(request.job);
            if (backend)
                backend->syncLog(request.job, request.waits ? Receiver<Done>(reply) : nullptr);
            if (!backend || !request.waits)
                reply(Done{});
        });
    });

    router.on<ReadLogRequest>(
        [&](const ReadLogRequest& request, const Reply<LogBytes>& reply) {
            lane.run(
                [path = paths.jobLog(request.job), offset = request.offset](const std::stop_token&) {
                    const Fd log = openFile(path, O_RDONLY);
                    const Bytes left = fileSize(log.get()) - std::max<Bytes>(offset, 0);
                    return LogBytes{readAt(log.get(), offset, std::min(ReadLogRequest::mostBytes, left))};
                },
                reply);
        },
        Router::Pace::Bulky);
}

} // namespace pitwall
