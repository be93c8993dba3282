#include "core/devices/gpu_sample.h"
#include "core/model/json_codec.h"

namespace pitwall {

PITWALL_JSON_CODEC(GpuSample);

} // namespace pitwall
