#include "core/base/json_codec.h"
#include "core/bench/actors.h"
#include "core/bench/comparison.h"

namespace pitwall {

PITWALL_JSON_CODEC(ActorCall);
PITWALL_JSON_CODEC(Comparison);

} // namespace pitwall
