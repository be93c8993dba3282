#include "core/base/json_codec.h"
#include "core/protocol/steering_messages.h"

namespace pitwall {

PITWALL_JSON_CODEC(EditRequest);
PITWALL_JSON_CODEC(Edited);
PITWALL_JSON_CODEC(ForwardRequest);
PITWALL_JSON_CODEC(Forwarded);
PITWALL_JSON_CODEC(RequeueRequest);
PITWALL_JSON_CODEC(TerminalAccess);
PITWALL_JSON_CODEC(TerminalRequest);

} // namespace pitwall
