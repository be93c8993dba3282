#include "core/base/json_codec.h"
#include "core/model/event.h"
#include "core/model/job_spec.h"
#include "core/model/machine.h"
#include "core/model/usage.h"

namespace pitwall {

using JobSpecsByName = std::map<std::string, JobSpec>;

PITWALL_JSON_CODEC(Annotations);
PITWALL_JSON_CODEC(CodeState);
PITWALL_JSON_CODEC(TrainingSummary);
PITWALL_JSON_CODEC(Done);
PITWALL_JSON_CODEC(Event);
PITWALL_JSON_CODEC(EventRecord);
PITWALL_JSON_CODEC(Job);
PITWALL_JSON_CODEC(JobSpec);
PITWALL_JSON_CODEC(JobSpecsByName);
PITWALL_JSON_CODEC(Machine);
PITWALL_JSON_CODEC(Settings);
PITWALL_JSON_CODEC(Submitter);
PITWALL_JSON_CODEC(TpuNode);
PITWALL_JSON_CODEC(UsageEntry);
PITWALL_JSON_CODEC(FieldText);
PITWALL_JSON_CODEC(std::vector<UsageRow>);
PITWALL_JSON_CODEC(std::vector<TargetStatus>);
PITWALL_JSON_CODEC(std::vector<TpuNode>);
PITWALL_JSON_CODEC(std::vector<DaskStatus>);
PITWALL_JSON_CODEC(std::vector<Device>);
PITWALL_JSON_CODEC(std::vector<Job>);
PITWALL_JSON_CODEC(std::vector<std::string>);

} // namespace pitwall
