#include "core/devices/nvml/card_roster.h"
#include "core/model/json_codec.h"

namespace pitwall {

PITWALL_JSON_CODEC(CardRoster::Saved);
PITWALL_JSON_CODEC(GpuSample);

} // namespace pitwall
