#include "core/base/json_codec.h"
#include "core/devices/nvml/card_roster.h"

namespace pitwall {

PITWALL_JSON_CODEC(CardRoster::Saved);
PITWALL_JSON_CODEC(DeviceSample);

} // namespace pitwall
