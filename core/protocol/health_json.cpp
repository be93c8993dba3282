#include "core/base/json_codec.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/machine_messages.h"

namespace pitwall {

PITWALL_JSON_CODEC(AcknowledgeRequest);
PITWALL_JSON_CODEC(CorruptionRequest);
PITWALL_JSON_CODEC(EndProcessRequest);
PITWALL_JSON_CODEC(EventList);
PITWALL_JSON_CODEC(EventsRequest);
PITWALL_JSON_CODEC(HistoryRequest);
PITWALL_JSON_CODEC(NodeChangeRequest);
PITWALL_JSON_CODEC(ReturnRequest);
PITWALL_JSON_CODEC(ScoreRequest);
PITWALL_JSON_CODEC(TargetRequest);
PITWALL_JSON_CODEC(Timeline);
PITWALL_JSON_CODEC(std::vector<Event>);

} // namespace pitwall
