#include "core/targets/ray/job_request.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/model/sweep.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/ray/package.h"

namespace pitwall {
namespace {

/// What `timeout` exits with.
constexpr int timedOut = 124;
constexpr const char* timeLimitKey = "pitwall_time_limit_s";

std::optional<TimePoint> timeAt(const Json& json, std::string_view key) {
    const auto milliseconds = numberAt(json, {key});
    return milliseconds > 0 && milliseconds < 1e14
               ? std::optional(TimePoint(Duration(static_cast<std::int64_t>(*milliseconds))))
               : std::nullopt;
}

} // namespace

std::string submissionIdOf(const RemoteBatch& submission, std::size_t index) {
    return fmt::format("{}-{}", submission.token, index);
}

OrderedJson jobRequest(const Target& target, const RemoteBatch& submission, std::size_t index,
                       const std::string& package) {
    const JobSpec& spec = submission.spec;
    const Resources& resources = spec.resources;
    const SweepPoint run(spec, submission.runs[index].position);

    OrderedJson environment{{"env_vars", OrderedJson::object()}};
    // Ray gives the job a file, which a write to /dev/stderr would empty.
    std::string script = "exec > >(trap '' TERM; exec cat) 2>&1\n";
    for (std::string entry : variablesOf(submission, submission.runs[index])) {
        const std::string name(variableName(entry));
        // Ray expands a dollar sign in a value, so it travels as another character.
        if (entry.find('$') != std::string::npos)
            script += fmt::format("{0}=${{{0}//$'\\1'/'$'}}\n", name);
        std::ranges::replace(entry, '$', '\1');
        environment["env_vars"][name] = entry.substr(name.size() + 1);
    }
    if (const auto grace = spec.stopping.grace)
        environment["env_vars"]["RAY_JOB_STOP_WAIT_TIME_S"] =
            std::to_string(std::chrono::ceil<std::chrono::seconds>(*grace).count());
    if (target.copiesDirectory) {
        environment["working_dir"] = package;
        script += fmt::format("xargs -0r chmod +x -- <{}\n", programList);
    }
    script += preamble(target, target.copiesDirectory ? std::nullopt : std::optional(directoryOn(target, spec)));
    script +=
        fmt::format("exec -- {}{}",
                    spec.timeLimit ? fmt::format("timeout --foreground --kill-after={} {} ",
                                                 toSeconds(spec.stopping.graceOrDefault()), toSeconds(*spec.timeLimit))
                                   : "",
                    quotedWords(argumentsOnCluster(spec, run)));

    OrderedJson request{{"submission_id", submissionIdOf(submission, index)},
                        {"entrypoint", "exec bash -c " + shellQuoted(script)},
                        {"runtime_env", environment},
                        {"metadata", {{"job_name", run.name()}}},
                        {"entrypoint_num_cpus", resources.reservedCpus()},
                        {"entrypoint_num_gpus", resources.gpus}};
    if (resources.requests.memoryBytes)
        request["entrypoint_memory"] = *resources.requests.memoryBytes;
    if (resources.gpuType)
        request["entrypoint_resources"]["accelerator_type:" + *resources.gpuType] = 0.001;
    if (const auto node = spec.nodeName())
        request["entrypoint_resources"]["node:" + *node] = 0.001;
    if (resources.tpus > 0)
        request["entrypoint_resources"]["TPU"] = resources.tpus;
    if (spec.timeLimit)
        request["metadata"][timeLimitKey] = fmt::format("{}", toSeconds(*spec.timeLimit));
    return request;
}

std::string describeRequests(const Target& target, const RemoteBatch& submission) {
    OrderedJson requests = OrderedJson::array();
    while (requests.size() < submission.runs.size())
        requests.push_back(jobRequest(target, submission, requests.size(),
                                      "gcs://(a zip archive of " + submission.spec.directory + ')'));
    return jsonText(requests.size() == 1 ? requests.front() : requests);
}

std::vector<std::string> reviewForRay(const Target& target, const JobSpec& spec) {
    requireUtf8(spec);
    if (spec.freezes && !target.copiesDirectory)
        refuseField("freeze",
                    fmt::format("frozen code goes to Ray as a copy: pitwall target set {} --copy", target.name));
    if (target.copiesDirectory && spec.workerDirectory)
        refuseField("worker_cwd", "Ray chooses where a copied directory goes");
    return {};
}

Job readRayJob(const Target& target, const Json& json) {
    const std::string id =
        textAt(json, {"submission_id"}).empty() ? textAt(json, {"job_id"}) : textAt(json, {"submission_id"});
    const std::string status = textAt(json, {"status"});
    const auto said = linesOf(textAt(json, {"message"}));
    const std::string message =
        said.empty() ? "" : abbreviated(mentions(said.front(), "Traceback") ? said.back() : said.front(), 300);
    using enum JobState;
    static const std::map<std::string_view, JobState> states{
        {"PENDING", Queued}, {"RUNNING", Running}, {"SUCCEEDED", Succeeded}, {"FAILED", Failed}, {"STOPPED", Killed}};

    Job job = remoteJob(target, printable(id), states.contains(status) ? states.at(status) : Unknown);
    job.command = {textAt(json, {"entrypoint"})};
    job.shell = true;
    job.name = abbreviated(textAt(json, {"metadata", "job_name"}).empty() ? job.command.front()
                                                                          : textAt(json, {"metadata", "job_name"}),
                           60);
    job.submittedAt = timeAt(json, "start_time").value_or(TimePoint());

    JobProgress& progress = job.progress;
    progress.finishedAt = isFinished(job.state) ? timeAt(json, "end_time") : std::nullopt;
    if (const auto code = countAt(json, {"driver_exit_code"}))
        (*code < 0 ? progress.signal : progress.exitCode) = std::abs(*code);
    if (job.state == Queued) {
        job.waitingReason = "Ray waits for the resources that it asks for, or is setting up its environment.";
    } else if (job.state == Killed) {
        progress.causeKind = CauseKind::Killed;
        progress.cause = "It was stopped in Ray.";
    } else if (progress.exitCode == timedOut && !textAt(json, {"metadata", timeLimitKey}).empty()) {
        progress.causeKind = CauseKind::TimeLimit;
        progress.cause = "Ended at its time limit.";
    } else if (job.state == Failed && !progress.exitCode && !progress.signal) {
        progress.causeKind = textAt(json, {"driver_node_id"}).empty() ? CauseKind::CannotStart : CauseKind::Lost;
        progress.cause = "Ray says: " + message;
    }
    return job;
}

} // namespace pitwall
