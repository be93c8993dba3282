#include "core/targets/slurm/slurm.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/targets/cluster/code_copy.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/slurm/accounting.h"
#include "core/targets/slurm/batch_script.h"
#include "core/targets/slurm/cluster_view.h"
#include "core/targets/slurm/dask_job.h"
#include "core/targets/slurm/job_access.h"
#include "core/targets/slurm/job_sampler.h"
#include "core/targets/slurm/run_follower.h"
#include "core/targets/slurm/site_survey.h"
#include "core/targets/slurm/submit_options.h"

#include <algorithm>

namespace pitwall {
namespace {

/// For scancel and scontrol.
std::string idsOf(const std::vector<Ticket>& tickets) {
    std::vector<std::string> ids;
    std::ranges::transform(tickets, std::back_inserter(ids), &Ticket::id);
    return quotedWords(foldTaskIds(ids));
}

bool isOverSubmitLimit(const ToolOutput& output) {
    return mentions(output.errors, "MaxSubmit") || mentions(output.errors, "GrpSubmit");
}

/// Any other failure may have come after the controller took the job.
void refuseIfFinal(const ToolOutput& output) {
    const auto says = [&](std::string_view text) { return mentions(output.errors, text); };
    const bool passing = says("imed out") || says("Unable to contact") || says("temporarily") || says("Zero Bytes") ||
                         says("Communication") || says("standby") || says("onnection") || says("socket") ||
                         says("ate limit");
    if ((says("allocation failure") || says("sbatch: ")) && !passing)
        refuseField(says("nvalid partition")      ? "partition"
                    : says("nvalid account")      ? "account"
                    : says("nvalid qos")          ? "qos"
                    : says("nvalid feature")      ? "constraint"
                    : says("reservation")         ? "reservation"
                    : says("unrecognized option") ? "sbatch"
                                                  : "",
                    "Slurm refuses it: " + output.complaint());
}

class Slurm : public ClusterDriver {
public:
    explicit Slurm(const Context& context) : m_context(context), m_shell(context) {}

    ClusterState poll(const std::vector<Ticket>& tickets, bool wide) override {
        if (!m_survey)
            m_survey = surveySlurm(m_shell);
        auto [jobs, nodes, facts] = m_view.list(m_survey->user, wide);
        ClusterState state{
            .nodeCount = std::ssize(nodes.devices), .offers = m_survey->offers, .facts = facts, .site = m_survey->site};
        state.offers.gpuTypes.assign(nodes.gpuTypes.begin(), nodes.gpuTypes.end());
        state.offers.features.assign(nodes.features.begin(), nodes.features.end());
        state.facts["Version"] = m_survey->version;
        for (auto& [name, devices] : nodes.devices)
            std::ranges::move(devices, std::back_inserter(state.devices));

        std::map<std::string, SlurmJob> ours;
        std::set<std::string> awaited;
        for (const Ticket& ticket : tickets)
            awaited.insert(ticket.id);
        m_running.clear();
        for (SlurmJob& each : jobs) {
            Job& job = each.job;
            if (job.state == JobState::Running)
                m_running.insert(*job.idOnTarget);
            if (job.own && job.state == JobState::Queued)
                job.fairShare = fairShareIn(job.billing.account.value_or(""));
            if (job.own && awaited.contains(*job.idOnTarget)) {
                ours.emplace(*job.idOnTarget, each);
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

    std::vector<std::string> check(const RemoteBatch& submission) override {
        if (!m_context.target.copiesDirectory && !submission.spec.freezes && submission.spec.after.empty())
            m_shell.requireDirectory(directoryOn(m_context.target, submission.spec));
        const ToolOutput tried = m_shell.run(sbatchCommand(m_context.target, submission, "--test-only"));
        if (tried.status == 0 || isOverSubmitLimit(tried))
            return {};
        // The trial leaves out nodes that are down or drained, while a real submission waits for them.
        if ((mentions(tried.errors, "node configuration is not available") && nodesAreOut(submission.spec)) ||
            mentions(tried.errors, "Required node not available"))
            return {"No node that is up could run it, and some are down or drained. It waits for those, and fails if "
                    "they cannot run it either."};
        refuseIfFinal(tried);
        failWith(tried.complaint());
    }

    std::string stage(const JobSpec& spec) override {
        copyCode(m_shell.plain(), m_context.target, spec);
        return {};
    }

    void copyEventFiles(const std::string& there, const std::string& here) override {
        m_shell.fetchEventFiles(there, here);
    }

    Receipt submit(const RemoteBatch& submission, const std::string&) override {
        if (auto earlier = find(submission))
            return {*earlier};
        const ToolOutput sent = m_shell.run(
            fmt::format(R"sh((umask 077 && mkdir -p {0}) && cd {0} || exit {2}
said=$({1}) || {{ echo "$said" >&2; exit 1; }}
echo "$said" | grep -Ex '[0-9]+(;.*)?' | tail -n 1 | cut -d';' -f1 | tee id; true)sh",
                        folderOf(submission), sbatchCommand(m_context.target, submission, "--parsable"), noFolder));
        if (auto ids = sent.status == 0 ? idsIn(sent.out, submission) : std::nullopt)
            return {*ids};
        if (sent.status == noFolder)
            refuseField("log_dir",
                        "the folder for its log cannot be made; --log-dir names another. " + sent.complaint());
        if (isOverSubmitLimit(sent)) {
            m_shell.plain().run("rmdir " + folderOf(submission));
            return {std::vector<std::string>(submission.runs.size()), sent.complaint(), true};
        }
        refuseIfFinal(sent);
        failWith(sent.complaint());
    }

    std::optional<std::vector<std::string>> find(const RemoteBatch& submission) override {
        // Its folder is made before sbatch is called, and a run that Slurm has forgotten has left its claim there.
        return idsIn(m_shell.output(fmt::format(R"sh(cd {1} 2>/dev/null || exit 0
grep -sEx '[0-9]+' id && exit
ask squeue --noheader --all --states=all --user="$(id -u)" -o '%F %k' >listed
sed -n 's/ {0}$//p' listed | sort -n
for claim in *.claim; do readlink "$claim"; done; true)sh",
                                                submission.token, folderOf(submission))),
                     submission);
    }

    /// Before 24.05, scancel with any filter takes all of an array's waiting tasks along with the one that is named.
    void cancel(const std::vector<Ticket>& tickets, Duration grace) override {
        // A signal ends only what runs, and plain scancel waits as long as the cluster's KillWait.
        std::vector<Ticket> forced;
        std::ranges::copy_if(tickets, std::back_inserter(forced), [&](const Ticket& ticket) {
            return grace == Duration() && m_running.contains(ticket.id);
        });
        const ToolOutput said = m_shell.run(fmt::format(
            "{}scancel -- {}",
            forced.empty() ? "" : fmt::format("scancel --signal=KILL --full -- {} 2>/dev/null\n", idsOf(forced)),
            idsOf(tickets)));
        if (mentions(said.errors, "ermission denied"))
            refuseField("", "Slurm refuses: " + said.complaint());
        if (said.status != 0 && !mentions(said.errors, "already comple") && !mentions(said.errors, "Invalid job id"))
            failWith(said.complaint());
        m_follower.noteCancelled(tickets);
    }

    /// They are held first, so that none can start between being seen to wait and being cancelled.
    void withdraw(const std::vector<Ticket>& tickets) override {
        const auto lines = linesOf(m_shell.output(
            fmt::format("scontrol uhold {} 2>/dev/null\n"
                        "ask squeue --noheader --all --array --states=PENDING --user=\"$(id -u)\" -o '%i %Q'",
                        idsOf(tickets))));
        const std::set<std::string> pending(lines.begin(), lines.end());
        std::vector<Ticket> held;
        std::vector<Ticket> started;
        for (const Ticket& ticket : tickets)
            (pending.contains(ticket.id + " 0") ? held : started).push_back(ticket);
        if (!started.empty())
            m_shell.run("scontrol release " + idsOf(started));
        if (!held.empty())
            cancel(held, defaultGrace);
    }

    void amend(const std::vector<Ticket>& tickets, const Amendment& amendment) override {
        std::vector<std::string> ids;
        std::ranges::transform(tickets, std::back_inserter(ids), &Ticket::id);
        amendOnSlurm(m_shell, ids, amendment);
    }

    std::vector<std::string> terminalCommand(const Entrance& entrance,
                                             const std::vector<std::string>& command) override {
        return terminalOnSlurm(m_shell, entrance, command);
    }

    Route route(const Entrance& entrance, int port, int portHere) override {
        return routeOnSlurm(m_context.target, m_shell, entrance, port, portHere);
    }

    LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) override {
        const std::string path =
            ticket.token.empty()
                ? shellQuoted(outputPathOf(ticket.id))
                : fmt::format("{}/{}.log", folderWord(ticket.token, ticket.logDirectory), ticket.index);
        return chunkOfFile(cursor, [&](Bytes offset) {
            return m_shell.plain().output(fmt::format(R"sh(log={}
[ -e "$log" ] || exit 0
[ -r "$log" ] || {{ echo "You may not read $log" >&2; exit 1; }}
tail -c +{} "$log" | head -c {})sh",
                                                      path, offset + 1, LogChunk::mostBytes));
        });
    }

    std::vector<JobSamples> readSamples(const std::vector<SampledJob>& jobs) override {
        auto news = readSamplerFiles(m_context.target, m_shell, jobs);
        addHostUsage(m_shell, jobs, news);
        return news;
    }

    void startSampler(const Ticket& ticket) override { startSamplerStep(m_context.target, m_shell, ticket.id); }

    std::string askPrometheus(const std::string& path) override {
        const Target& target = m_context.target;
        if (!target.host || target.prometheusIsDirect)
            return askPrometheusDirectly(m_context, path);
        ToolOutput said = m_shell.plain().run(
            fmt::format("curl -q --silent --show-error --globoff --compressed --netrc-optional --max-time {} "
                        "--write-out '%{{http_code}}' -- {} | head -c {}",
                        PrometheusQuery::patience.count(), shellQuoted(target.prometheus.value() + path),
                        PrometheusQuery::largestAnswer + 4));
        if (std::ssize(said.out) > PrometheusQuery::largestAnswer + 3)
            return std::move(said.out);
        const std::size_t body = said.out.size() - std::min<std::size_t>(said.out.size(), 3);
        const auto status = parseInteger(said.out.substr(body));
        if (status <= 0 || mentions(said.errors, "curl: "))
            failWith(fmt::format("on {}, {}", *target.host, said.complaint()));
        return prometheusBody(static_cast<int>(status.value_or(0)), said.out.substr(0, body));
    }

    std::vector<UsageEntry> readAccounting(TimePoint from, TimePoint to) override {
        return readSlurmAccounting(m_context.target, m_shell, from, to);
    }

    std::string daskPage(const Ticket& ticket, const DaskRole& role, const std::string& path) override {
        return daskPageOnSlurm(m_shell, ticket, role, path);
    }

private:
    static constexpr int noFolder = 73;

    static std::string folderOf(const RemoteBatch& submission) {
        return folderWord(submission.token, submission.spec.cluster.logDirectory);
    }

    static std::optional<std::vector<std::string>> idsIn(std::string_view text, const RemoteBatch& submission) {
        const auto lines = linesOf(text);
        if (lines.empty() || !parseInteger(lines.front()))
            return std::nullopt;
        std::vector<std::string> ids;
        for (const ClusterRun& run : submission.runs)
            ids.push_back(idOfRun(lines.front(), isArray(submission), run.index));
        return ids;
    }

    std::optional<double> fairShareIn(const std::string& account) {
        if (m_survey->site.hasAccounting && steadyClock() >= m_sharesExpire) {
            m_sharesExpire = steadyClock() + std::chrono::minutes(20);
            m_shares = readFairShares(m_shell);
        }
        return m_shares.contains(account) ? std::optional(m_shares.at(account)) : std::nullopt;
    }

    /// Whether any that is down or drained has the GPUs that it asks for.
    bool nodesAreOut(const JobSpec& spec) {
        const std::string partition =
            spec.cluster.partition ? "--partition=" + shellQuoted(*spec.cluster.partition) : "";
        return std::ranges::any_of(
            linesOf(m_shell.output(
                fmt::format("ask sinfo --noheader --all --Node --states=down,drain,fail,maint {} -o %G", partition))),
            [&](const std::string& gres) {
                int gpus = 0;
                for (const Gres& each : parseGpus(gres))
                    gpus += spec.resources.gpuType.value_or(each.type) == each.type ? each.count : 0;
                return gpus >= spec.resources.gpus;
            });
    }

    /// Of a job that was started elsewhere. Slurm is asked again only for one that has yet to start.
    std::string outputPathOf(const std::string& id) {
        constexpr std::size_t mostKept = 100;
        if (m_outputPaths.size() > mostKept)
            m_outputPaths.clear();
        auto& [path, expires] = m_outputPaths[id];
        if (steadyClock() >= expires) {
            const std::string said = m_shell.run("scontrol show job " + shellQuoted(id)).out;
            for (const std::string& line : linesOf(said))
                path = line.starts_with("StdOut=") ? line.substr(line.find('=') + 1) : path;
            expires = path.empty() || mentions(said, "JobState=PENDING") ? steadyClock() + m_context.target.pollInterval
                                                                         : Duration::max();
        }
        return path;
    }

    Context m_context;
    SlurmShell m_shell;
    SlurmView m_view{m_context.target, m_shell};
    RunFollower m_follower{m_context.target, m_shell};
    std::optional<SlurmSurvey> m_survey;
    std::map<std::string, double> m_shares;
    Duration m_sharesExpire{};
    /// As of the last poll.
    std::set<std::string> m_running;
    std::map<std::string, std::pair<std::string, Duration>> m_outputPaths;
};

} // namespace

TargetType slurmType() {
    return {.takes = {.fields = {"on",
                                 "worker_cwd",
                                 "gpus",
                                 "limits.cpu",
                                 "limits.memory",
                                 "priority",
                                 "nodes",
                                 "partition",
                                 "account",
                                 "freeze",
                                 "qos",
                                 "constraint",
                                 "reservation",
                                 "tasks_per_node",
                                 "requeue",
                                 "signal_before",
                                 "stop_signal",
                                 "gpu_option",
                                 "image",
                                 "mount",
                                 "container_runtime",
                                 "log_dir",
                                 "clusters",
                                 "sbatch"},
                      .dask = true,
                      .daskSharesFiles = true,
                      .directives = true},
            .open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
                return std::make_unique<Slurm>(context);
            },
            .describe = [](const ClusterDriver::Context& context,
                           const RemoteBatch& submission) { return batchScript(context.target, submission); },
            .review = reviewForSlurm,
            .complete = completeForSlurm,
            .autonomy = [](const JobSpec&) { return Autonomy{.caps = true, .retries = true}; },
            .chains = true,
            .sampling = Sampling::Always,
            .delays = true,
            .withdrawsSurely = true,
            .sharesQueue = true,
            .amends = fieldsThatSlurmAmends()};
}

} // namespace pitwall
