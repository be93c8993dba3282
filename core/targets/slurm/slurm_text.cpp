#include "core/targets/slurm/slurm_text.h"

#include "core/system/identity.h"
#include "core/targets/cluster/tool.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::size_t mostHosts = 20'000;

namespace queue {
// clang-format off
enum Field {
    Id, Number, State, Reason, Exit, User, SubmitTime, Started, Ended, PerNode, Nodes, Directory, Comment, Name,
    Restarts, Allocated, PerJob, PerTask, NodeCount, TaskCount, Partition, Account, TimeLimit, Count
};
constexpr std::array names{
    "JobArrayID", "JobID", "State", "Reason", "exit_code", "UserName", "SubmitTime", "StartTime", "EndTime",
    "tres-per-node", "NodeList", "WorkDir", "Comment", "Name", "RestartCnt", "tres-alloc", "tres-per-job",
    "tres-per-task", "NumNodes", "NumTasks", "Partition", "Account", "TimeLimit"};
// clang-format on
} // namespace queue

/// "01-03,7", with the leading zeros kept.
std::vector<std::string> expandRanges(std::string_view text) {
    std::vector<std::string> numbers;
    for (const std::string& range : split(text, ',')) {
        const auto ends = split(range, '-');
        const auto first = parseInteger(ends.front());
        const auto last = parseInteger(ends.back());
        for (std::int64_t step = 0; first && last && step <= *last - *first && numbers.size() < mostHosts; ++step)
            numbers.push_back(fmt::format("{:0>{}}", *first + step, std::min<std::size_t>(ends.front().size(), 20)));
    }
    return numbers;
}

int countOf(std::string_view text) {
    return static_cast<int>(std::clamp<std::int64_t>(parseInteger(text).value_or(0), 0, mostDevicesOnANode));
}

std::string reasonInWords(std::string_view reason) {
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 17> known{{
        {"None", "Slurm has not looked at it yet"},
        {"Resources", "It is next, and waits for nodes to come free"},
        {"Priority", "Jobs of a higher priority are ahead of it"},
        {"DependencyNeverSatisfied", "A job that it depends on has failed, so it will never start"},
        {"Dependency", "It waits for another job"},
        {"JobArrayTaskLimit", "Its sweep is running as many as it may at once"},
        {"JobHeldUser", "Its owner holds it"},
        {"JobHeldAdmin", "An administrator holds it"},
        {"BeginTime", "Its earliest start has not come"},
        {"PartitionTimeLimit", "Its time limit is above the partition's, so it will never start"},
        {"PartitionNodeLimit", "It asks for more nodes than the partition allows or has up"},
        {"Partition", "Its partition is not taking it"},
        {"ReqNodeNotAvail", "A node that it needs is down, drained or reserved"},
        {"Nodes required", "A node that it needs is down, drained or reserved"},
        {"Reservation", "It waits for its reservation"},
        {"QOS", "A limit of its quality of service has been reached"},
        {"Assoc", "A limit of its account has been reached"},
    }};
    const auto* found = std::ranges::find_if(known, [&](const auto& entry) { return reason.starts_with(entry.first); });
    if (reason == "None")
        return std::string(found->second) + '.';
    return printable(found == known.end() ? fmt::format("Slurm's reason is: {}.", reason)
                                          : fmt::format("{} ({}).", found->second, reason));
}

/// The job's total, from whichever option it was asked by.
void takeGpus(const std::vector<std::string_view>& fields, Resources& resources) {
    using namespace queue;
    const auto leastOf = [&](Field field) {
        const auto count = parseInteger(fields[field].substr(0, fields[field].find('-')));
        return std::clamp<std::int64_t>(count.value_or(1), 1, mostHosts);
    };
    for (const auto& [field, times] :
         {std::pair(Allocated, std::int64_t{1}), std::pair(PerJob, std::int64_t{1}),
          std::pair(PerNode, leastOf(NodeCount)), std::pair(PerTask, leastOf(TaskCount))}) {
        std::int64_t total = 0;
        for (const Gres& gres : parseGpus(fields[field])) {
            total += gres.count * times;
            resources.gpuType = gres.type.empty() ? resources.gpuType : gres.type;
        }
        resources.gpus =
            resources.gpus > 0 ? resources.gpus : static_cast<int>(std::min<std::int64_t>(total, 1'000'000));
    }
}

} // namespace

std::optional<TimePoint> slurmTime(std::string_view seconds) {
    constexpr std::int64_t farFuture = std::int64_t{1} << 36;
    const auto number = parseInteger(seconds);
    return number > 0 && number < farFuture ? std::optional(TimePoint(std::chrono::seconds(*number))) : std::nullopt;
}

const std::string& slurmSeparator() {
    static const std::string separator = "|~" + randomToken().substr(0, 6) + '|';
    return separator;
}

std::string slurmFormat(std::span<const char* const> names) {
    std::vector<std::string> fields;
    for (const char* name : names)
        fields.push_back(fmt::format("{}:{}", name, slurmSeparator()));
    return join(fields, ",");
}

std::vector<std::string_view> slurmFields(std::string_view line, std::size_t count) {
    std::vector<std::string_view> fields;
    for (std::size_t end = 0; fields.size() < count; line.remove_prefix(end + slurmSeparator().size())) {
        if ((end = line.find(slurmSeparator())) == std::string_view::npos)
            return {};
        fields.push_back(trimmed(line.substr(0, end)));
    }
    return fields;
}

std::vector<std::string_view> splitOutsideBrackets(std::string_view text) {
    std::vector<std::string_view> items;
    int depth = 0;
    std::size_t start = 0;
    for (std::size_t index = 0; index <= text.size(); ++index) {
        const char each = index < text.size() ? text[index] : '\0';
        depth += static_cast<int>(each == '(' || each == '[') - static_cast<int>(each == ')' || each == ']');
        if (index == text.size() || (each == ',' && depth <= 0)) {
            items.push_back(text.substr(start, index - start));
            start = index + 1;
        }
    }
    return items;
}

std::optional<Duration> slurmDuration(std::string_view text) {
    const std::string whole =
        std::ranges::count(text, ':') == 1 && !mentions(text, "-") ? "0:" + std::string(text) : std::string(text);
    const auto dot = std::min(whole.find('.'), whole.size());
    const auto length = mentions(text, ":") ? parseDuration(whole.substr(0, dot)) : badInput("");
    return length ? std::optional(*length + fromSeconds(parseFinite('0' + whole.substr(dot)).value_or(0)))
                  : std::nullopt;
}

int totalGpusIn(std::string_view tres) {
    for (const std::string& item : split(tres, ',')) {
        if (item.starts_with("gres/gpu="))
            return static_cast<int>(
                std::clamp<std::int64_t>(parseInteger(item.substr(item.find('=') + 1)).value_or(0), 0, 1'000'000));
    }
    int total = 0;
    for (const Gres& gres : parseGpus(tres))
        total += gres.count;
    return total;
}

std::string queueFormat() {
    return slurmFormat(queue::names);
}

std::vector<Gres> parseGpus(std::string_view text) {
    std::vector<Gres> found;
    for (std::string_view item : splitOutsideBrackets(text)) {
        if (item.starts_with("gres:") || item.starts_with("gres/"))
            item.remove_prefix(std::string_view("gres:").size());
        Gres gres;
        if (const auto indices = item.find("(IDX:"); indices != std::string_view::npos)
            std::ranges::transform(expandRanges(item.substr(indices + 5, item.find(')', indices) - indices - 5)),
                                   std::back_inserter(gres.indices), countOf);

        std::string plain(item);
        if (const auto null = plain.find(":(null)"); null != std::string::npos)
            plain.erase(null, std::string_view(":(null)").size());
        plain = plain.substr(0, plain.find('('));
        std::ranges::replace(plain, '=', ':');
        const auto parts = split(plain, ':');
        if (parts.front() != "gpu")
            continue;
        const bool counts =
            parts.size() > 1 && parseInteger(parts.back()) &&
            !(parts.size() == 2 && !gres.indices.empty() && countOf(parts.back()) != std::ssize(gres.indices));
        gres.count = counts ? countOf(parts.back()) : 1;
        gres.type = parts.size() > (counts ? 2U : 1U) ? parts[1] : "";
        found.push_back(std::move(gres));
    }
    // A list of TRES has the total beside its parts.
    if (text.find('=') != std::string_view::npos &&
        std::ranges::any_of(found, [](const Gres& gres) { return !gres.type.empty(); }))
        std::erase_if(found, [](const Gres& gres) { return gres.type.empty(); });
    return found;
}

std::vector<std::string> expandHostList(std::string_view text) {
    std::vector<std::string> all;
    for (std::string_view item : splitOutsideBrackets(text)) {
        std::vector<std::string> names{""};
        constexpr std::size_t longestItem = 4096;
        while (!item.empty() && item.size() < longestItem && !names.empty()) {
            const auto open = std::min(item.find('['), item.size());
            const auto close = std::min(item.find(']', open), item.size());
            const auto numbers = open == item.size() ? std::vector<std::string>{""}
                                                     : expandRanges(item.substr(open + 1, close - open - 1));
            for (const std::string& stem : std::exchange(names, {})) {
                for (auto number = numbers.begin(); number != numbers.end() && all.size() + names.size() < mostHosts;
                     ++number)
                    names.push_back(stem + std::string(item.substr(0, open)) + *number);
            }
            item.remove_prefix(std::min(close + 1, item.size()));
        }
        std::ranges::copy_if(names, std::back_inserter(all), [](const std::string& name) { return !name.empty(); });
    }
    return all;
}

void takeSlurmState(Job& job, std::string_view state, std::string_view reason, std::string_view exit) {
    struct Meaning {
        std::string_view word;
        JobState state;
        std::optional<CauseKind> kind;
        std::string_view cause;
    };
    using enum JobState;
    static const std::array meanings{
        Meaning{"PENDING", Queued},
        Meaning{"REQUEUE", Queued},
        Meaning{"RESV_DEL_HOLD", Queued},
        Meaning{"SPECIAL_EXIT", Queued},
        Meaning{"EXPEDITING", Queued},
        Meaning{"CONFIGURING", Starting},
        Meaning{"RUNNING", Running},
        Meaning{"SUSPENDED", Running},
        Meaning{"STOPPED", Running},
        Meaning{"RESIZING", Running},
        Meaning{"SIGNALING", Running},
        Meaning{"COMPLETING", Stopping},
        Meaning{"STAGE_OUT", Stopping},
        Meaning{"COMPLETED", Succeeded},
        Meaning{"FAILED", Failed},
        Meaning{"CANCELLED", Killed, CauseKind::Killed, "It was cancelled in Slurm."},
        Meaning{"TIMEOUT", Failed, CauseKind::TimeLimit, "Slurm ended it at its time limit."},
        Meaning{"DEADLINE", Failed, CauseKind::TimeLimit, "Slurm ended it at its deadline."},
        Meaning{"OUT_OF_MEMORY", Failed, CauseKind::MemoryLimit, "Slurm ended it for going over its memory."},
        Meaning{"NODE_FAIL", Failed, CauseKind::HardwareFault, "Its node failed."},
        Meaning{"BOOT_FAIL", Failed, CauseKind::HardwareFault, "Its node failed to boot."},
        Meaning{"PREEMPTED", Failed, CauseKind::Preempted, "Slurm gave its nodes to a job of a higher priority."},
    };
    const auto* meaning =
        std::ranges::find_if(meanings, [&](const Meaning& each) { return state.starts_with(each.word); });
    job.state = meaning == meanings.end() ? Unknown : meaning->state;
    if (job.state == Queued)
        job.waitingReason = reasonInWords(reason);
    else if (job.state == Unknown || state == "SUSPENDED" || state == "STOPPED")
        job.progress.warning = fmt::format("Slurm calls it {}.", printable(state));
    if (!isFinished(job.state))
        return;

    JobProgress& progress = job.progress;
    progress.causeKind = meaning->kind;
    if (meaning->kind)
        progress.cause = meaning->cause;
    const auto parts = split(exit, ':');
    auto waitStatus = parseInteger(parts.front());
    if (waitStatus && parts.size() == 2)
        waitStatus = (*waitStatus & 0xFF) << 8 | (parseInteger(parts.back()).value_or(0) & 0x7F);
    // In place of a signal, Slurm has a number of its own for this.
    if (progress.causeKind == CauseKind::MemoryLimit)
        return;
    // Zero is all that Slurm says of a job that it ended itself.
    if (waitStatus && (*waitStatus & 0x7F) != 0)
        progress.signal = static_cast<int>(*waitStatus & 0x7F);
    else if (waitStatus && (*waitStatus != 0 || job.state == Succeeded))
        progress.exitCode = static_cast<int>((*waitStatus >> 8) & 0xFF);
    if (state == "FAILED" && !reason.empty() && reason != "NonZeroExitCode" && reason != "None" &&
        !reason.starts_with("RaisedSignal") && !(reason == "JobLaunchFailure" && progress.signal <= 31)) {
        progress.causeKind = CauseKind::CannotStart;
        progress.cause = fmt::format("Slurm could not run it: {}.", printable(reason));
    }
}

std::string idOfRun(const std::string& number, bool isArray, int index) {
    return isArray ? fmt::format("{}_{}", number, index) : number;
}

std::string rangesText(const std::vector<int>& ascending) {
    std::vector<std::string> ranges;
    for (auto first = ascending.begin(); first != ascending.end();) {
        auto last = first;
        while (last + 1 != ascending.end() && last[1] == *last + 1)
            ++last;
        ranges.push_back(last == first ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
        first = last + 1;
    }
    return join(ranges, ",");
}

std::vector<std::string> foldTaskIds(const std::vector<std::string>& ids) {
    std::vector<std::string> folded;
    std::map<std::string, std::set<int>> arrays;
    for (const std::string& id : ids) {
        const auto parts = split(id, '_');
        if (const auto task = parts.size() == 2 ? parseInteger(parts.back()) : std::nullopt)
            arrays[parts.front()].insert(static_cast<int>(*task));
        else
            folded.push_back(id);
    }
    for (const auto& [number, tasks] : arrays)
        folded.push_back(fmt::format("{}_[{}]", number, rangesText({tasks.begin(), tasks.end()})));
    return folded;
}

std::vector<std::string> expandTaskIds(const std::string& id) {
    return expandHostList(mentions(id, "%") ? id.substr(0, id.find('%')) + ']' : id);
}

std::vector<SlurmJob> parseQueue(const Target& target, std::string_view text) {
    using namespace queue;
    std::vector<SlurmJob> jobs;
    for (const std::string& line : linesOf(text)) {
        const auto fields = slurmFields(line, Count);
        if (fields.empty() || !parseInteger(fields[Number]))
            continue;
        Job job = remoteJob(target, printable(fields[Id]), JobState::Unknown);
        takeSlurmState(job, fields[State], fields[Reason], fields[Exit]);
        job.name = abbreviated(fields[Name], maxNameBytes);
        const auto named = [&](Field field) {
            return isAmong(fields[field], {"", "(null)"}) ? std::nullopt : std::optional(printable(fields[field]));
        };
        job.billing = {named(User), named(Account), named(Partition)};
        job.timeLimit = slurmDuration(fields[TimeLimit]);
        job.directory = fields[Directory];
        job.submittedAt = slurmTime(fields[SubmitTime]).value_or(TimePoint());
        job.progress.nodes = expandHostList(isWaiting(job.state) ? "" : printable(fields[Nodes]));
        // Until then it is Slurm's plan.
        const auto start = slurmTime(fields[Started]);
        if (!job.progress.nodes.empty())
            job.progress.startedAt = start;
        // Slurm takes a job with no time limit to last for a year, so an estimate behind one says nothing.
        else if (isWaiting(job.state) && start > wallClock() && start < wallClock() + std::chrono::days(300))
            job.timeToStart = *start - wallClock();
        if (isFinished(job.state))
            job.progress.finishedAt = slurmTime(fields[Ended]);
        takeGpus(fields, job.resources);
        const bool lostItsParent = job.state == JobState::Killed && fields[Reason] == "DependencyNeverSatisfied";
        jobs.push_back({std::move(job), std::string(fields[Number]), std::string(fields[Comment]),
                        countOf(fields[Restarts]), lostItsParent, fields[State] == "REVOKED"});
    }
    return jobs;
}

std::map<std::string, std::vector<std::string>> parseAllocations(const Target& target, std::string_view text) {
    std::map<std::string, std::vector<std::string>> allocations;
    std::string number;
    std::vector<std::string> hosts;
    for (const std::string& word : linesOf(text)) {
        const std::string_view value = std::string_view(word).substr(word.find('=') + 1);
        if (word.starts_with("JobId="))
            number = value;
        if (word.starts_with("JobId=") || word.starts_with("Nodes="))
            hosts = word.starts_with("Nodes=") ? expandHostList(value) : std::vector<std::string>();
        if (!word.starts_with("GRES"))
            continue;
        for (const Gres& gres : parseGpus(value)) {
            for (const std::string& host : hosts) {
                for (const int index : gres.indices) {
                    if (auto& devices = allocations[number]; devices.size() < mostHosts)
                        devices.push_back(deviceId(target, host, DeviceKind::Gpu, index));
                }
            }
        }
    }
    return allocations;
}

} // namespace pitwall
