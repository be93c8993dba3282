#include "core/base/json_codec.h"
#include "core/store/records.h"

namespace pitwall {

PITWALL_JSON_CODEC(Batch);
PITWALL_JSON_CODEC(JobDetail);

} // namespace pitwall
