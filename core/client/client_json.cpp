#include "core/base/json_codec.h"
#include "core/client/diagnosis.h"
#include "core/client/history_report.h"
#include "core/client/report.h"

namespace pitwall {

PITWALL_JSON_CODEC(HistoryReport);
PITWALL_JSON_CODEC(Report);
PITWALL_JSON_CODEC(std::vector<Finding>);

} // namespace pitwall
