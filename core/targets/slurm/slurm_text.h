#pragma once

#include "core/targets/cluster/slots.h"

#include <set>
#include <span>

// Reads what Slurm's commands print. They are asked for named fields, as their JSON changes from release to release.
// A line that does not fit is passed over, and a state that is not known is `Unknown`.

namespace pitwall {

/// Between fields. It is random, as anyone's job can have any text in its name or comment.
const std::string& slurmSeparator();

/// The argument of -O that asks for these fields, and a line's fields, which are none unless it has that many.
std::string slurmFormat(std::span<const char* const> names);
std::vector<std::string_view> slurmFields(std::string_view line, std::size_t count);
/// For `squeue`.
std::string queueFormat();

/// At the commas.
std::vector<std::string_view> splitOutsideBrackets(std::string_view text);

struct Gres {
    std::string type;
    int count = 0;
    /// From "(IDX:0-2,5)".
    std::vector<int> indices;
};

/// The GPUs in "gpu:a100:4(S:0-1),shard:8", "gres:gpu:2" or "cpu=4,gres/gpu=2,gres/gpu:a100=2".
std::vector<Gres> parseGpus(std::string_view text);
/// For a list of TRES.
int totalGpusIn(std::string_view tres);

/// "n[01-03,7],m1" as five names.
std::vector<std::string> expandHostList(std::string_view text);

/// "12", or "12_3" for a task of an array.
std::string idOfRun(const std::string& number, bool isArray, int index);

/// "0-3,7".
std::string rangesText(const std::vector<int>& ascending);
/// "12_0" and "12_1" as "12_[0-1]", which is one request to the controller; and back, also from "12_[0-1%4]".
std::vector<std::string> foldTaskIds(const std::vector<std::string>& ids);
std::vector<std::string> expandTaskIds(const std::string& id);
/// From seconds since 1970.
std::optional<TimePoint> slurmTime(std::string_view seconds);

/// From "[DAYS-][HOURS:]MINUTES:SECONDS[.FRACTION]". Nothing for "UNLIMITED".
std::optional<Duration> slurmDuration(std::string_view text);

struct SlurmJob {
    Job job;
    /// Unlike "12_3", the number that every task of an array has for itself.
    std::string number;
    std::string comment;
    int restarts = 0;
    /// Slurm has cancelled it for a dependency that can never be met.
    bool lostItsParent = false;
    /// Another cluster of a federation has it.
    bool runsOnSibling = false;
};

std::vector<SlurmJob> parseQueue(const Target& target, std::string_view text);

/// The GPUs of each job, by its number, from `scontrol -d -o show job`.
std::map<std::string, std::vector<std::string>> parseAllocations(const Target& target, std::string_view text);

/// Sets the job's state and cause from Slurm's word for it. `exit` is "STATUS:SIGNAL", or before 23.02 a wait status.
void takeSlurmState(Job& job, std::string_view state, std::string_view reason, std::string_view exit);

} // namespace pitwall
