#include "core/base/json_codec.h"
#include "core/protocol/metric_messages.h"

namespace pitwall {

PITWALL_JSON_CODEC(Curves);
PITWALL_JSON_CODEC(CurvesRequest);
PITWALL_JSON_CODEC(PointList);
PITWALL_JSON_CODEC(PointsRequest);
PITWALL_JSON_CODEC(ReadMetricsRequest);

} // namespace pitwall
