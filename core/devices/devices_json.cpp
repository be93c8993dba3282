#include "core/base/json_codec.h"
#include "core/devices/card_roster.h"
#include "core/devices/hardware_report.h"

namespace pitwall {

PITWALL_JSON_CODEC(CardRoster::Saved);
PITWALL_JSON_CODEC(DeviceSample);
PITWALL_JSON_CODEC(HardwareReport);
PITWALL_JSON_CODEC(ProviderReport);

} // namespace pitwall
