#include "core/bench/actors.h"
#include "core/bench/comparison.h"
#include "core/model/json_codec.h"

namespace pitwall {

PITWALL_JSON_CODEC(ActorCall);
PITWALL_JSON_CODEC(Comparison);

} // namespace pitwall
