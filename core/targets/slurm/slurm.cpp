#include "core/targets/slurm/slurm.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/targets/cluster/code_copy.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/slurm/batch_script.h"
#include "core/targets/slurm/run_follower.h"
#include "core/targets/slurm/slurm_shell.h"
#include "core/targets/slurm/slurm_text.h"

#include <algorithm>

namespace pitwall {
namespace {

std::string idsOf(const std::vector<Ticket>& tickets) {
    std::vector<std::string> ids;
    std::ranges::transform(tickets, std::back_inserter(ids), &Ticket::id);
    return quotedWords(ids);
}

/// Any other failure may have come after the controller took the job.
void refuseIfFinal(const ToolOutput& output) {
    const auto says = [&](std::string_view text) { return output.errors.find(text) != std::string::npos; };
    const bool passing = says("imed out") || says("Unable to contact") || says("temporarily") || says("Zero Bytes") ||
                         says("Communication") || says("standby") || says("MaxSubmit") || says("onnection") ||
                         says("socket") || says("ate limit");
    if ((says("allocation failure") || says("sbatch: ")) && !passing)
        refuseField(says("nvalid partition") ? "partition"
                    : says("nvalid account") ? "account"
                                             : "",
                    "Slurm refuses it: " + output.complaint());
}

class Slurm : public ClusterDriver {
public:
    explicit Slurm(const Context& context) : m_context(context), m_shell(context) {}

    ClusterState poll(const std::vector<Ticket>& tickets) override {
        if (m_user.empty())
            introduce();
        const Target& target = m_context.target;
        auto jobs = listJobs();
        SlurmNodes nodes = parseNodes(target, m_nodeText ? *m_nodeText : "");
        placeJobs(jobs, nodes);

        ClusterState state{.nodeCount = std::ssize(nodes.devices),
                           .offers = {{nodes.partitions.begin(), nodes.partitions.end()},
                                      m_accounts,
                                      {},
                                      {nodes.gpuTypes.begin(), nodes.gpuTypes.end()}},
                           .facts = {{"Version", m_version},
                                     {"Readings", "Slurm tells who holds a GPU, but not its load or temperature"}}};
        if (!m_nodeText)
            state.facts["Readings"] = "sinfo gives no nodes: " + m_nodeText.error().message;
        for (auto& [name, devices] : nodes.devices)
            std::ranges::move(devices, std::back_inserter(state.devices));

        std::map<std::string, Job> ours;
        std::set<std::string> awaited;
        for (const Ticket& ticket : tickets)
            awaited.insert(ticket.id);
        for (SlurmJob& each : jobs) {
            Job& job = each.job;
            if (job.own && awaited.contains(*job.idOnTarget)) {
                ours.emplace(*job.idOnTarget, job);
                continue;
            }
            // A site's plug-in may rewrite the comment, but the submission's folder is named for the token too.
            if (const auto token = job.own ? m_context.tokenIn(each.comment + '-' + job.directory) : std::nullopt)
                state.tokens[job.id] = *token;
            state.others.push_back(std::move(job));
        }
        state.ours = m_follower.follow(tickets, ours);
        return state;
    }

    void check(const RemoteBatch& submission) override {
        if (!m_context.target.copiesDirectory && !submission.spec.freezes && submission.spec.after.empty())
            m_shell.requireDirectory(directoryOn(m_context.target, submission.spec));
        if (const ToolOutput tried = m_shell.run(sbatchCommand(m_context.target, submission, "--test-only"));
            tried.status != 0) {
            refuseIfFinal(tried);
            failWith(tried.complaint());
        }
    }

    std::string stage(const JobSpec& spec) override {
        copyCode(m_shell.plain(), m_context.target, spec);
        return {};
    }

    void copyEventFiles(const std::string& there, const std::string& here) override {
        m_shell.fetchEventFiles(there, here);
    }

    Receipt submit(const RemoteBatch& submission, const std::string&) override {
        const Target& target = m_context.target;
        if (auto earlier = find(submission))
            return {*earlier};
        const ToolOutput sent =
            m_shell.run(fmt::format(R"sh((umask 077 && mkdir -p "$runs"/{0}) && cd "$runs"/{0} || exit
said=$({1}) || {{ echo "$said" >&2; exit 1; }}
echo "$said" | grep -Ex '[0-9]+(;.*)?' | tail -n 1 | cut -d';' -f1 | tee id; true)sh",
                                    submission.token, sbatchCommand(target, submission, "--parsable")));
        if (auto ids = sent.status == 0 ? idsIn(sent.out, submission) : std::nullopt)
            return {*ids};
        refuseIfFinal(sent);
        failWith(sent.complaint());
    }

    std::optional<std::vector<std::string>> find(const RemoteBatch& submission) override {
        // Its folder is made before sbatch is called, and a run that Slurm has forgotten has left its claim there.
        return idsIn(m_shell.output(fmt::format(R"sh(cd "$runs"/{0} 2>/dev/null || exit 0
grep -sEx '[0-9]+' id && exit
ask squeue --noheader --all --states=all --user="$(id -u)" -o '%F %k' >listed
sed -n 's/ {0}$//p' listed | sort -n
for claim in *.claim; do readlink "$claim"; done; true)sh",
                                                submission.token)),
                     submission);
    }

    void cancel(const std::vector<Ticket>& tickets, Duration grace) override {
        // A signal ends only what runs, and plain scancel waits as long as the cluster's KillWait.
        const ToolOutput said = m_shell.run(fmt::format(
            "{}scancel -- {}",
            grace == Duration()
                ? fmt::format("scancel --state=RUNNING --signal=KILL --full -- {} 2>/dev/null\n", idsOf(tickets))
                : "",
            idsOf(tickets)));
        if (said.errors.find("ermission denied") != std::string::npos)
            refuseField("", "Slurm refuses: " + said.complaint());
        if (said.status != 0 && said.errors.find("already comple") == std::string::npos &&
            said.errors.find("Invalid job id") == std::string::npos)
            failWith(said.complaint());
        m_follower.noteCancelled(tickets);
    }

    void withdraw(const std::vector<Ticket>& tickets) override {
        if (m_shell.run("scancel --state=PENDING -- " + idsOf(tickets)).status == 0)
            m_follower.noteCancelled(tickets);
    }

    LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) override {
        const std::string path =
            ticket.token.empty()
                ? fmt::format("$(scontrol show job {} | sed -n 's/^ *StdOut=//p' | head -n 1)", shellQuoted(ticket.id))
                : fmt::format("$runs/{}/{}.log", ticket.token, ticket.index);
        return chunkOfFile(cursor, [&](Bytes offset) {
            return m_shell.output(fmt::format(R"sh(log={}
[ -e "$log" ] || exit 0
[ -r "$log" ] || {{ echo "You may not read $log" >&2; exit 1; }}
tail -c +{} "$log" | head -c {})sh",
                                              path, offset + 1, LogChunk::mostBytes));
        });
    }

private:
    static std::optional<std::vector<std::string>> idsIn(std::string_view text, const RemoteBatch& submission) {
        const auto lines = linesOf(text);
        if (lines.empty() || !parseInteger(lines.front()))
            return std::nullopt;
        std::vector<std::string> ids;
        while (ids.size() < submission.runs.size())
            ids.push_back(idOfRun(lines.front(), submission.runs.size() > 1, static_cast<int>(ids.size())));
        return ids;
    }

    /// Everyone's jobs and the nodes are asked for only at the target's pace. In between, only the user's jobs are.
    std::vector<SlurmJob> listJobs() {
        const bool wide = steadyClock() >= m_nextWideListing;
        auto jobs =
            parseQueue(m_context.target,
                       m_shell.output(fmt::format("ask squeue --noheader --all --array --states=all {}-O {}",
                                                  wide ? "" : "--user=\"$(id -u)\" ", shellQuoted(queueFormat()))));
        for (SlurmJob& each : jobs)
            each.job.own = each.job.owner == m_user;
        if (!wide) {
            jobs.insert(jobs.end(), m_othersJobs.begin(), m_othersJobs.end());
            return jobs;
        }
        m_othersJobs.clear();
        std::ranges::copy_if(jobs, std::back_inserter(m_othersJobs),
                             [](const SlurmJob& each) { return !each.job.own; });
        // A site may keep its nodes private, and jobs can be followed without them.
        m_nodeText = tryCall(
            [this] { return m_shell.output("ask sinfo --noheader --all --Node -O " + shellQuoted(nodeFormat())); });
        m_nextWideListing = steadyClock() + m_context.target.pollInterval;
        return jobs;
    }

    void introduce() {
        const auto lines =
            linesOf(m_shell.output("id -un && sinfo --version || exit\nsacctmgr --noheader --parsable2 show "
                                   "associations user=\"$(id -un)\" format=account 2>/dev/null | sort -u"));
        if (lines.size() < 2)
            failWith("Slurm's answer was not whole");
        m_user = lines[0];
        m_version = printable(lines[1]);
        m_accounts.assign(lines.begin() + 2, lines.end());
    }

    /// Which cards a job has is costly to ask, and does not change while it runs.
    void learnAllocations(const std::vector<SlurmJob>& jobs, const SlurmNodes& nodes) {
        constexpr std::size_t mostAskedSingly = 30;
        const auto hasGpus = [&](const std::string& node) {
            return nodes.devices.contains(node) && !nodes.devices.at(node).empty();
        };
        auto known = std::exchange(m_allocations, {});
        std::vector<std::string> unknown;
        for (const SlurmJob& each : jobs) {
            if (isActive(each.job.state) && std::ranges::any_of(each.nodes, hasGpus) &&
                !m_allocations.insert(known.extract(each.number)).inserted)
                unknown.push_back(each.number);
        }
        if (unknown.empty())
            return;
        const std::string ask =
            unknown.size() > mostAskedSingly
                ? "scontrol -d -o show job"
                : fmt::format("for id in {}; do scontrol -d -o show job $id; done", join(unknown, " "));
        auto found = parseAllocations(
            m_context.target, m_shell.run(ask + R"( | tr ' ' '\n' | grep -E '^(JobId|Nodes|GRES|GRES_IDX)=')").out);
        if (!found.empty()) {
            for (const std::string& number : unknown)
                m_allocations[number] = std::move(found[number]);
        }
        for (const SlurmJob& each : jobs) {
            if (each.job.resources.gpus == 0 && isActive(each.job.state))
                m_allocations.try_emplace(each.number);
        }
    }

    void placeJobs(std::vector<SlurmJob>& jobs, SlurmNodes& nodes) {
        learnAllocations(jobs, nodes);
        std::map<std::string_view, Device*> byId;
        for (auto& [name, devices] : nodes.devices) {
            for (Device& device : devices)
                byId[device.id] = &device;
        }
        for (SlurmJob& each : jobs) {
            const auto allocation = m_allocations.find(each.number);
            if (allocation == m_allocations.end())
                continue;
            each.job.progress.devices = allocation->second;
            for (const std::string& id : allocation->second) {
                Device* device = byId[id];
                if (!device)
                    continue;
                device->jobs.push_back(each.job.id);
                if (nodes.busy.contains(id)) {
                    device->unavailableReason.reset();
                    device->schedulable = true;
                }
            }
        }
    }

    Context m_context;
    SlurmShell m_shell;
    RunFollower m_follower{m_context.target, m_shell};
    std::string m_user;
    std::string m_version;
    std::vector<std::string> m_accounts;
    /// The ids of each running job's devices, by its number.
    std::map<std::string, std::vector<std::string>> m_allocations;
    Duration m_nextWideListing{};
    std::vector<SlurmJob> m_othersJobs;
    Result<std::string> m_nodeText = std::string();
};

} // namespace

TargetType slurmType() {
    return {.takes = {.fields = {"on", "worker_cwd", "gpus", "limits.cpu", "limits.memory", "priority", "nodes",
                                 "partition", "account", "freeze"}},
            .open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Slurm>(context);
            },
            .describe = batchScript,
            .review = reviewForSlurm,
            .capsSweeps = true};
}

} // namespace pitwall
