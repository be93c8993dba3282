#include "core/base/json_codec.h"
#include "core/protocol/cluster_messages.h"

namespace pitwall {

PITWALL_JSON_CODEC(BridgeGreeting);
PITWALL_JSON_CODEC(FollowLogRequest);
PITWALL_JSON_CODEC(ForeignJobsRequest);
PITWALL_JSON_CODEC(LogBytes);
PITWALL_JSON_CODEC(ReadLogRequest);
PITWALL_JSON_CODEC(SampleRequest);
PITWALL_JSON_CODEC(ScaleDaskRequest);
PITWALL_JSON_CODEC(UsageReport);
PITWALL_JSON_CODEC(UsageRequest);

} // namespace pitwall
