#include "core/base/json_codec.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"

namespace pitwall {

PITWALL_JSON_CODEC(Affected);
PITWALL_JSON_CODEC(ClearRequest);
PITWALL_JSON_CODEC(ConfigureRequest);
PITWALL_JSON_CODEC(ControlRequest);
PITWALL_JSON_CODEC(SignalRequest);
PITWALL_JSON_CODEC(EngineStatus);
PITWALL_JSON_CODEC(Hello);
PITWALL_JSON_CODEC(JobList);
PITWALL_JSON_CODEC(SavedSpecs);
PITWALL_JSON_CODEC(LibraryRequest);
PITWALL_JSON_CODEC(LinesPart);
PITWALL_JSON_CODEC(ListRequest);
PITWALL_JSON_CODEC(MachineRequest);
PITWALL_JSON_CODEC(MachineUpdate);
PITWALL_JSON_CODEC(PeekRequest);
PITWALL_JSON_CODEC(Preview);
PITWALL_JSON_CODEC(PrometheusReply);
PITWALL_JSON_CODEC(PrometheusRequest);
PITWALL_JSON_CODEC(PreviewRequest);
PITWALL_JSON_CODEC(Refusal);
PITWALL_JSON_CODEC(RerunRequest);
PITWALL_JSON_CODEC(RowsPart);
PITWALL_JSON_CODEC(RowsRequest);
PITWALL_JSON_CODEC(ShowRequest);
PITWALL_JSON_CODEC(SpecRequest);
PITWALL_JSON_CODEC(StatusRequest);
PITWALL_JSON_CODEC(StopRequest);
PITWALL_JSON_CODEC(Stopped);
PITWALL_JSON_CODEC(SubmitRequest);
PITWALL_JSON_CODEC(Submitted);
PITWALL_JSON_CODEC(TemplateRequest);
PITWALL_JSON_CODEC(UnfinishedRequest);
PITWALL_JSON_CODEC(WaitOutcome);
PITWALL_JSON_CODEC(WaitRequest);
PITWALL_JSON_CODEC(WatchRequest);
PITWALL_JSON_CODEC(std::vector<Preview>);

} // namespace pitwall
