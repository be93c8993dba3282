#include "core/base/json_codec.h"
#include "core/client/diagnosis.h"
#include "core/client/history_report.h"
#include "core/client/report.h"
#include "core/client/run_comparison.h"
#include "core/client/run_metrics.h"

namespace pitwall {

PITWALL_JSON_CODEC(HistoryReport);
PITWALL_JSON_CODEC(Report);
PITWALL_JSON_CODEC(std::vector<Finding>);

PITWALL_JSON_CODEC(PointsByMetric);
PITWALL_JSON_CODEC(RunComparison);
PITWALL_JSON_CODEC(std::vector<RunResult>);

} // namespace pitwall
