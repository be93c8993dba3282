#include "core/queue/admission.h"

#include "core/base/field_reader.h"
#include "core/base/json.h"
#include "core/dask/plan.h"
#include "core/input/job_warnings.h"
#include "core/process/python_environment.h"
#include "core/queue/placement_checks.h"
#include "core/system/spawn.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/local/launch_order.h"
#include "core/workload/cost_expression.h"

#include <unistd.h>

#include <algorithm>

namespace pitwall {
namespace {

/// A batch that has passed every check, with its jobs but no ids.
struct Plan {
    Batch batch;
    Submitter submitter;
    std::vector<JobRecord> jobs;
    std::vector<std::string> warnings;
    /// For a rerun: the ids of the batch and the jobs that it repeats.
    std::vector<std::string> repeats;
};

void checkRunnable(JobSpec& spec, const Submitter& submitter) {
    if (spec.pythonEnvironment)
        spec.pythonEnvironment =
            resolvePythonEnvironment(*spec.pythonEnvironment, submitter.environment, spec.directory)
                .orThrow()
                .directory;
    if (!spec.directory.starts_with('/'))
        refuseField("cwd", "the directory must be an absolute path, and the current one may have been deleted");
    // A job that comes after another may run what that one builds.
    if (!spec.after.empty())
        return;
    if (!isDirectory(spec.directory) || access(spec.directory.c_str(), X_OK) != 0) {
        refuseField("cwd", fmt::format("the directory {} {}", abbreviated(spec.directory, 200),
                                       exists(spec.directory) ? "cannot be entered" : "does not exist"));
    }
    const SweepPoint first(spec, 0);
    findProgram(spec.onWorkers ? "gcloud" : first.arguments().front(),
                runEnvironment(spec, first, submitter.environment), spec.directory)
        .orThrow();
}

void checkQueue(JobQueue& queue, const Batch& batch) {
    const JobSpec& spec = batch.spec;
    if (const auto never =
            batch.ownQueue ? std::nullopt : queue.scheduler().pool().whyNever(Demand::of(spec, batch.allowedGpus)))
        throw ErrorException(*never);
    if (spec.dask && spec.dask->isScheduler) {
        if (std::ranges::count(queue.dask().statuses(), spec.dask->name, &DaskStatus::name) > 0)
            refuseField("name", fmt::format("there is already a Dask cluster '{}'", spec.dask->name));
        if (const auto never = batch.ownQueue
                                   ? std::nullopt
                                   : queue.scheduler().pool().whyNever(Demand::of(daskWorker(spec), batch.allowedGpus)))
            refuseField("", "for a worker, " + never->message);
    }
    if (const auto parents = tryCall([&] { return queue.resolve(spec.after); }); !parents)
        refuseField("after", parents.error().message);
    if (!spec.longestWait)
        return;
    queue.recall(batch.family);
    if (const auto wait = queue.scheduler().familyWaitAbove(batch.family, *spec.longestWait)) {
        throw ErrorException(failure(
            fmt::format("The template already has about {} of work, and its longest wait is {}. Try again later.",
                        formatDuration(*wait), durationText(*spec.longestWait))));
    }
}

/// A template's runs predict each other only while they run the same thing and count their cost the same way.
std::string familyOf(const JobSpec& spec, const std::string& token) {
    if (spec.templateName)
        return fmt::format("template {} {:x}", *spec.templateName,
                           stableHash(encode(spec.command) + spec.workload.value_or("")));
    return runCount(spec) > 1 ? "sweep " + token : "";
}

Plan planBatch(JobQueue& queue, JobSpec spec, Submitter submitter, const std::string& family) {
    validate(spec).orThrow();
    const ClusterBackend* desk = queue.clusters().desk(spec.targetName());
    auto warnings = desk ? checkClusterPlacement(*desk, spec, submitter) : std::vector<std::string>();
    std::ranges::move(warningsFor(spec), std::back_inserter(warnings));
    if (!desk) {
        checkOwnPlacement(queue, spec);
        checkRunnable(spec, submitter);
    }
    Plan plan{.batch = {.submittedAt = wallClock(),
                        .jobCount = runCount(spec),
                        .allowedGpus = allowedGpus(spec, submitter),
                        .family = family,
                        .ownQueue = desk != nullptr},
              .warnings = std::move(warnings)};
    plan.batch.spec = std::move(spec);
    plan.submitter = std::move(submitter);
    checkQueue(queue, plan.batch);
    return plan;
}

void planJobs(Plan& plan, std::int64_t count) {
    const JobSpec& spec = plan.batch.spec;
    CostExpression expression(spec.workload);
    std::int64_t faults = 0;
    std::string firstFault;
    plan.jobs.reserve(static_cast<std::size_t>(count));
    for (std::int64_t position = 0; position < count; ++position) {
        const Workload workload =
            spec.workload ? expression.evaluate(SweepPoint(spec, position).bindings()) : Workload();
        if (workload.fault && faults++ == 0)
            firstFault = *workload.fault;
        plan.jobs.push_back({.position = position, .workload = workload.cost});
    }
    if (faults > 0) {
        plan.warnings.push_back(fmt::format("The workload is taken as {:g}{}, because the expression failed: {}.",
                                            defaultWorkload, count > 1 ? " for " + counted(faults, "run") : "",
                                            firstFault));
    }
}

std::vector<Plan> planSubmission(JobQueue& queue, const SubmitRequest& request, std::int64_t maxRuns) {
    Submitter submitter = request.submitter;
    if (request.inheritFrom) {
        const JobId original = queue.resolve({toString(*request.inheritFrom)}).front();
        submitter = queue.store().submitter(queue.store().job(original).value().batch->submitterId);
    }
    std::vector<Plan> plans;
    auto unfinished = std::ssize(queue.journal().liveJobs());
    for (const JobSpec& spec : request.specs) {
        const std::string family = familyOf(spec, fmt::format("{} {}", request.token, plans.size()));
        auto plan = tryCall([&] { return planBatch(queue, spec, submitter, family); });
        if (!plan && request.specs.size() > 1) {
            const Error& error = plan.error();
            throw ErrorException(
                {error.kind, fmt::format("job {} of {}: {}", plans.size() + 1, request.specs.size(), error.message)});
        }
        plans.push_back(std::move(plan).orThrow());
        if ((unfinished += plans.back().batch.jobCount) > maxUnfinishedJobs)
            throw ErrorException(failure(
                fmt::format("The queue would hold more than the limit of {} unfinished jobs", maxUnfinishedJobs)));
        planJobs(plans.back(), std::min(plans.back().batch.jobCount, maxRuns));
    }
    return plans;
}

Submitted jobsWithToken(Store& store, const std::string& token) {
    if (token.empty())
        throw ErrorException(badInput("the request has no token"));
    Submitted found;
    for (const BatchId batch : store.batchesWithToken(token)) {
        const auto jobs = store.jobsOf(batch);
        found.jobs.insert(found.jobs.end(), jobs.begin(), jobs.end());
        if (jobs.size() > 1)
            found.sweeps.push_back(batch);
    }
    return found;
}

/// A rerun waits for the reruns of its parents and for parents that are still going, and forgets the others.
void redirectParents(JobQueue& queue, Selection& parents, const std::map<std::string, std::string>& successors) {
    Selection kept;
    for (const std::string& parent : parents) {
        const auto successor = successors.find(parent);
        if (successor != successors.end())
            kept.push_back(successor->second);
        // A sweep's successor may repeat only some of it, while others of its runs are still going.
        for (const JobId job : queue.resolve({parent})) {
            if (queue.journal().live(job) && !successors.contains(toString(job)))
                kept.push_back(toString(job));
        }
    }
    parents = std::move(kept);
}

/// Whether this is a single job with nothing to wait for.
bool startsAtOnce(JobQueue& queue, const std::vector<Plan>& plans) {
    if (plans.size() != 1 || queue.scheduler().count(Phase::Queued) > 0 || queue.settings().hostDrained)
        return false;
    const Batch& batch = plans.front().batch;
    return batch.jobCount == 1 && !batch.spec.held && !batch.spec.target && batch.spec.after.empty() &&
           queue.scheduler().pool().fits(Demand::of(batch.spec, batch.allowedGpus));
}

Submitted storeAndEnqueue(JobQueue& queue, std::vector<Plan> plans, const std::string& token) {
    Submitted result;
    Store& store = queue.store();
    std::map<std::string, std::string> successors;
    const bool cleared = startsAtOnce(queue, plans);
    store.transaction([&] {
        for (Plan& plan : plans) {
            if (!plan.repeats.empty())
                redirectParents(queue, plan.batch.spec.after, successors);
            plan.batch.submitterId = store.addSubmitter(plan.submitter);
            const auto batch = store.addBatch(std::move(plan.batch), token);
            std::vector<std::string> newIds{toString(batch->id)};
            for (JobRecord& job : plan.jobs) {
                job.batch = batch;
                job.state = batch->spec.held ? JobState::Held : JobState::Queued;
                if (cleared)
                    Presync::markNew(job);
                job.id = result.jobs.emplace_back(store.addJob(job));
                if (!plan.repeats.empty())
                    newIds.push_back(toString(job.id));
            }
            for (std::size_t index = 0; index < plan.repeats.size(); ++index)
                successors[plan.repeats[index]] = newIds[index];
            if (batch->jobCount > 1)
                result.sweeps.push_back(batch->id);
        }
    });
    for (Plan& plan : plans) {
        std::ranges::move(plan.warnings, std::back_inserter(result.warnings));
        queue.enqueue(std::move(plan.jobs));
    }
    return result;
}

} // namespace

Submitted submit(JobQueue& queue, const SubmitRequest& request) {
    if (Submitted earlier = jobsWithToken(queue.store(), request.token); !earlier.jobs.empty())
        return earlier;
    return storeAndEnqueue(queue, planSubmission(queue, request, maxJobsPerSweep), request.token);
}

Submitted rerun(JobQueue& queue, const RerunRequest& request) {
    Store& store = queue.store();
    if (Submitted earlier = jobsWithToken(store, request.token); !earlier.jobs.empty())
        return earlier;

    std::vector<Plan> plans;
    std::shared_ptr<const Batch> original;
    for (const JobId id : queue.resolve(request.ids)) {
        const JobState state = queue.journal().stateOf(id).value();
        if (request.failedOnly && state != JobState::Failed && state != JobState::Lost && state != JobState::Skipped)
            continue;
        const JobRecord job = store.job(id).value();
        if (job.batch != std::exchange(original, job.batch)) {
            JobSpec spec = original->spec;
            if (spec.dask)
                refuseField("", fmt::format("job {} was part of a Dask cluster; launch a new cluster", toString(id)));
            spec.held = false;
            // One that has been cleared had finished, and a rerun waits for no such parent.
            std::erase_if(spec.after,
                          [&](const std::string& parent) { return !tryCall([&] { return queue.resolve({parent}); }); });
            if (request.gpuMemoryBytes)
                spec.resources.gpuMemoryBytes = request.gpuMemoryBytes;
            plans.push_back(
                planBatch(queue, std::move(spec), store.submitter(original->submitterId), original->family));
            plans.back().repeats = {toString(original->id)};
        }
        Plan& plan = plans.back();
        plan.jobs.push_back({.position = job.position, .workload = job.workload});
        plan.repeats.push_back(toString(id));
        plan.batch.jobCount = std::ssize(plan.jobs);
    }
    return storeAndEnqueue(queue, std::move(plans), request.token);
}

void consultClusters(JobQueue& queue, const SubmitRequest& request,
                     std::function<void(Result<std::vector<std::string>>)> done) {
    constexpr Duration patience = std::chrono::seconds(15);
    constexpr int mostConsulted = 20;
    struct Verdict {
        Result<std::vector<std::string>> warnings = std::vector<std::string>();
        int awaited = 1;
    };
    const auto verdict = std::make_shared<Verdict>();
    const auto take = [verdict, done = std::move(done)](const Status& checked) {
        if (!checked && checked.error().kind == ErrorKind::BadInput)
            verdict->warnings = checked.error();
        else if (!checked && verdict->warnings && verdict->warnings->empty())
            verdict->warnings->push_back("It could not be checked against its target, and goes there when it can. " +
                                         checked.error().message);
        if (--verdict->awaited == 0)
            done(verdict->warnings);
    };
    const auto plans = tryCall([&] {
        return jobsWithToken(queue.store(), request.token).jobs.empty() ? planSubmission(queue, request, 0)
                                                                        : std::vector<Plan>();
    });
    if (!plans)
        verdict->warnings = plans.error();
    for (std::size_t index = 0; plans && index < plans->size() && verdict->awaited <= mostConsulted; ++index) {
        const Plan& plan = (*plans)[index];
        ClusterBackend* desk = queue.clusters().desk(plan.batch.spec.targetName());
        if (!desk)
            continue;
        ++verdict->awaited;
        if (const auto& problem = desk->snapshot().status().problem)
            take(failure(*problem));
        else
            desk->ask([trial = trialSubmission(*desk, plan.batch.spec, plan.submitter, 2)](
                          ClusterDriver& cluster) { cluster.check(trial); },
                      patience, take);
    }
    take(Done{});
}

std::vector<Preview> preview(JobQueue& queue, const PreviewRequest& request) {
    std::vector<Preview> previews;
    for (Plan& plan : planSubmission(queue, request.submission, std::clamp(request.maxRuns, 0, maxJobsPerPage))) {
        Preview preview{.request = withoutVariableValues(plan.batch.spec),
                        .runCount = plan.batch.jobCount,
                        .warnings = std::move(plan.warnings)};
        for (const JobRecord& job : plan.jobs) {
            const SweepPoint run(plan.batch.spec, job.position);
            preview.runs.push_back({run.name(), run.shownCommand(), run.bindings(), job.workload});
        }
        if (ClusterBackend* desk = queue.clusters().desk(plan.batch.spec.targetName())) {
            RemoteBatch trial = trialSubmission(*desk, plan.batch.spec, plan.submitter, std::max(request.maxRuns, 1));
            trial.spec = withoutSecrets(std::move(trial.spec));
            preview.native = targetType(desk->target().kind).describe(desk->target(), trial);
        }
        previews.push_back(std::move(preview));
    }
    return previews;
}

} // namespace pitwall
