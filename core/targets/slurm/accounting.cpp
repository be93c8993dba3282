#include "core/targets/slurm/accounting.h"

#include "core/base/shell_words.h"
#include "core/targets/slurm/slurm_text.h"

namespace pitwall {
namespace {

std::string sacct(std::string_view options, std::string_view fields) {
    return fmt::format("sacct --noheader --parsable --delimiter={} {} -o {}", shellQuoted(slurmSeparator()), options,
                       fields);
}

} // namespace

std::vector<UsageEntry> readSlurmAccounting(const Target& target, SlurmShell& shell, TimePoint from, TimePoint to) {
    enum Field { Cluster, Id, User, Account, Start, Elapsed, Allocated, Name, Count };
    for (const std::string& setting : linesOf(shell.output("ask scontrol show config"))) {
        if (setting.starts_with("AccountingStorageTRES") && !mentions(setting, "gres/gpu"))
            failWith("it does not count GPUs, since AccountingStorageTRES lacks gres/gpu");
    }
    // Times from now need no time zone.
    const auto ago = [now = wallClock()](TimePoint time) { return (now - time) / std::chrono::seconds(1); };
    const std::string range = fmt::format("--allusers --allocations --duplicates -S now-{} -E now-{}", ago(from) + 60,
                                          std::max<std::int64_t>(0, ago(to) - 60));
    std::vector<UsageEntry> entries;
    for (const std::string& line : linesOf(
             shell.output("ask " + sacct(range, "Cluster,JobID,User,Account,Start,ElapsedRaw,AllocTRES,JobName")))) {
        const auto fields = slurmFields(line, Count);
        const auto start = fields.empty() ? std::nullopt : slurmTime(fields[Start]);
        if (!start)
            continue;
        const int gpus = totalGpusIn(fields[Allocated]);
        if (gpus > 0)
            entries.push_back({.key = usageKeyOf(target.name, fields[Id]),
                               .from = *start,
                               .to = *start + fromSeconds(parseFinite(fields[Elapsed]).value_or(0)),
                               .gpus = gpus,
                               .target = target.name,
                               .user = printable(fields[User]),
                               .account = printable(fields[Account]),
                               .name = abbreviated(fields[Name], maxNameBytes),
                               .part = -usageKeyOf(fields[Cluster], fmt::format("{} {}", fields[Id], fields[Start])),
                               .isAccounted = true});
    }
    return entries;
}

void addHostUsage(SlurmShell& shell, const std::vector<SampledJob>& jobs, std::vector<JobSamples>& news) {
    enum Field { Id, State, Elapsed, Nodes, Tasks, CpuTime, PeakMemory, Count };
    std::map<std::string_view, JobSamples*> over;
    std::vector<std::string> ids;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
        if (jobs[index].isOver && jobs[index].isAccounted && !news[index].hasMore) {
            over[jobs[index].ticket.id] = &news[index];
            ids.push_back(jobs[index].ticket.id);
        }
    }
    if (ids.empty())
        return;
    std::set<JobSamples*> spread;
    // A job's end must not wait long for a database that is down.
    for (const std::string& line :
         linesOf(shell
                     .run("timeout 5 " + sacct("--units=K -j " + shellQuoted(join(ids, ",")),
                                               "JobID,State,ElapsedRaw,NNodes,NTasks,TotalCPU,MaxRSS"))
                     .out)) {
        const auto fields = slurmFields(line, Count);
        const auto found = fields.empty() ? over.end() : over.find(fields[Id].substr(0, fields[Id].find('.')));
        if (found == over.end() || fields[State] == "RUNNING")
            continue;
        JobSamples& job = *found->second;
        const double nodeSeconds = parseFinite(fields[Elapsed]).value_or(0) * parseFinite(fields[Nodes]).value_or(0);
        if (const auto spent = slurmDuration(fields[CpuTime]);
            fields[Id] == found->first && spent > Duration() && nodeSeconds > 0)
            job.meanCpus = toSeconds(spent.value_or(Duration())) / nodeSeconds;
        // The peak is that of a step's largest task, which says little of a node with several.
        if (parseInteger(fields[Tasks]) > parseInteger(fields[Nodes]))
            spread.insert(&job);
        if (const auto kibibytes = parseFinite(fields[PeakMemory].substr(0, fields[PeakMemory].find('K')));
            kibibytes > 0 && kibibytes < 1e12)
            job.peakMemoryBytes =
                std::max(job.peakMemoryBytes.value_or(0), static_cast<Bytes>(kibibytes.value_or(0)) * kibibyte);
    }
    for (JobSamples* job : spread)
        job->peakMemoryBytes.reset();
}

std::map<std::string, double> readFairShares(SlurmShell& shell) {
    std::map<std::string, double> shares;
    for (const std::string& line :
         linesOf(shell.run("sshare --Users --noheader --parsable2 -o Account,FairShare").out)) {
        const auto fields = split(line, '|');
        if (const auto factor = parseFinite(fields.back()); factor >= 0 && factor <= 1)
            shares[fields.front()] = factor.value_or(0);
    }
    return shares;
}

} // namespace pitwall
