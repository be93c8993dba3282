#include "core/queue/admission.h"

#include "core/base/field_reader.h"
#include "core/code/snapshot_store.h"
#include "core/model/script_request.h"
#include "core/model/sweep.h"
#include "core/model/visible_devices.h"

namespace pitwall {
namespace {

/// Past this a submission is refused, so that one which was given up is not queued when its file system comes back.
constexpr Duration longestCheck = std::chrono::seconds(60);
constexpr int mostConsulted = 20;
constexpr std::size_t mostPlannedAtOnce = 4;
constexpr std::size_t mostFrozenAtOnce = 16;
/// Up to this many jobs with no cost expression are quicker to plan than to hand to another thread.
constexpr std::int64_t fewJobs = 1000;
constexpr std::size_t fewLines = 20;

/// A template's runs predict each other only while they run the same thing and count their cost the same way.
std::string familyOf(const JobSpec& spec, const std::string& token) {
    if (spec.templateName)
        return fmt::format("template {} {:x}", *spec.templateName,
                           stableHash(encode(spec.command) + spec.workload.value_or("")));
    return runCount(spec) > 1 ? "sweep " + token : "";
}

Error aboutOneOf(const std::vector<BatchPlan>& plans, std::size_t index, Error error) {
    if (plans.size() == 1 || plans[index].repeatedBatch)
        return error;
    return {error.kind, fmt::format("job {} of {}: {}", index + 1, plans.size(), error.message)};
}

Error unknownTarget(const JobSpec& spec) {
    return badInput(fmt::format("there is no target '{}'; 'pitwall target list' names them", spec.targetName()), "on");
}

Error queueIsFull() {
    return failure(fmt::format("The queue would hold more than the limit of {} unfinished jobs", maxUnfinishedJobs));
}

/// `--env ROCR_VISIBLE_DEVICES=1` means AMD's card. The shell's value chooses nothing, as Slurm sets it on any node.
void chooseMaskedVendor(JobSpec& spec, const Inventory& inventory) {
    const auto vendor = vendorMaskedBy(spec.environment);
    if (vendor && spec.resources.gpus > 0 && !spec.resources.gpuType &&
        std::ranges::any_of(inventory.devices,
                            [&](const PoolDevice& entry) { return entry.inPool && entry.device.vendor == vendor; }))
        spec.resources.gpuType = nameOf(*vendor);
}

} // namespace

void Admission::Checking::refuse(Error error) {
    finish(aboutOneOf(plans, next, std::move(error)));
}

Admission::Admission(EventLoop& loop, const StatePaths& paths, Store& store, Journal& journal, JobQueue& queue,
                     Backends& backends, DeviceMonitor& monitor, Rule rule)
    : m_loop(loop), m_paths(paths), m_store(store), m_journal(journal), m_queue(queue), m_backends(backends),
      m_monitor(monitor), m_rule(std::move(rule)), m_planning(loop, mostPlannedAtOnce),
      m_freezing(loop, mostFrozenAtOnce) {}

void Admission::submit(SubmitRequest request, Receiver<Submitted> done) {
    const std::string token = request.token;
    admit(
        token, [&] { return draft(std::move(request)); }, {.consults = true}, std::move(done));
}

void Admission::rerun(const RerunRequest& request, Receiver<Submitted> done) {
    admit(
        request.token, [&] { return m_reruns.draft(request); }, {}, std::move(done));
}

void Admission::preview(PreviewRequest request, Receiver<std::vector<Preview>> done) {
    auto drafts = tryCall([&] { return draft(std::move(request.submission)); });
    if (!drafts)
        return done(drafts.error());
    const int runs = std::clamp(request.maxRuns, 0, maxJobsPerPage);
    check(std::move(*drafts), {.jobs = runs, .nativeRuns = std::max(runs, 1), .freezes = false},
          [this, done](Result<Plans> checked) {
              if (!checked)
                  return done(checked.error());
              m_monitor.afterFirstSample([this, done, plans = std::make_shared<Plans>(std::move(*checked))] {
                  const Status fit = guarded("checking a preview", [&] {
                      checkAgainstQueue(*plans);
                      for (BatchPlan& plan : *plans) {
                          plan.displaces = m_queue.victimsOf(plan.batch);
                          plan.behind = m_queue.claimantAheadOf(plan.batch);
                      }
                  });
                  if (!fit)
                      return done(fit.error());
                  m_planning.run(
                      [plans](const std::stop_token&) {
                          std::vector<Preview> previews;
                          std::ranges::transform(*plans, std::back_inserter(previews), previewOf);
                          return previews;
                      },
                      done);
              });
          });
}

void Admission::review(BatchPlan plan, Receiver<BatchPlan> done) {
    Plans plans;
    plans.push_back(std::move(plan));
    check(std::move(plans), {.jobs = 0, .consults = true, .freezes = false}, [this, done](Result<Plans> checked) {
        if (!checked)
            return done(checked.error());
        m_monitor.afterFirstSample([this, done, one = std::make_shared<BatchPlan>(std::move(checked->front()))] {
            done(guarded("checking an edit", [&] {
                checkAgainstQueue(*one);
                one->batch.spec.after = m_queue.inOwnIds(one->batch.spec.after);
                return std::move(*one);
            }));
        });
    });
}

Admission::Plans Admission::draft(SubmitRequest request) {
    if (request.inheritFrom) {
        const JobId original = m_queue.resolve({toString(*request.inheritFrom)}).front();
        request.submitter = m_store.submitter(m_store.job(original).value().batch->submitterId);
    }
    const auto submitter = std::make_shared<const Submitter>(std::move(request.submitter));
    Plans plans;
    for (JobSpec& spec : request.specs) {
        spec.snapshot.reset();
        std::string family = familyOf(spec, fmt::format("{} {}", request.token, plans.size()));
        const std::int64_t count = runCount(spec);
        plans.push_back({{.spec = std::move(spec), .jobCount = count, .family = std::move(family)}, submitter});
    }
    return plans;
}

void Admission::admit(const std::string& token, const std::function<Plans()>& draft, Purpose purpose,
                      Receiver<Submitted> done) {
    const auto earlier = tryCall([&] { return earlierAnswer(token); });
    if (!earlier || *earlier)
        return done(earlier ? Result(**earlier) : earlier.error());
    auto drafts = tryCall(draft);
    if (!drafts)
        return done(drafts.error());

    check(std::move(*drafts), purpose, [this, token, done = std::move(done)](Result<Plans> checked) {
        if (!checked)
            return done(checked.error());
        const bool usesDevices =
            std::ranges::any_of(*checked, [](const BatchPlan& plan) { return plan.batch.spec.usesDevices(); });
        const Task store = [this, token, done, plans = std::make_shared<Plans>(std::move(*checked))] {
            done(guarded("queueing jobs", [&] { return commit(std::move(*plans), token); }));
        };
        // A card is judged free by a reading taken now, not by one that is up to a second old.
        usesDevices ? m_monitor.afterFreshSample(store) : m_monitor.afterFirstSample(store);
    });
}

void Admission::check(Plans plans, Purpose purpose, Receiver<Plans> done) {
    // The scheduler can judge a job on a target's nodes only once they have been listed.
    const bool needsNodes = purpose.consults && std::ranges::any_of(plans, [this](const BatchPlan& plan) {
                                const Backend* backend = m_backends.find(plan.batch.spec.targetName());
                                return plan.batch.spec.target && backend && !backend->capabilities().ownQueue;
                            });
    const std::shared_ptr<Checking> checking(new Checking{std::move(plans), purpose, std::move(done), Timer(m_loop)});
    needsNodes ? m_backends.afterFirstAnswers([this, checking] { checkNext(checking); }) : checkNext(checking);
}

void Admission::checkNext(const std::shared_ptr<Checking>& checking) {
    if (checking->next == checking->plans.size())
        return checking->finish(std::move(checking->plans));
    BatchPlan& plan = checking->plans[checking->next];
    const JobSpec& spec = plan.batch.spec;
    if (const Status valid = validate(spec); !valid)
        return checking->refuse(valid.error());
    if ((checking->jobCount += plan.batch.jobCount) > maxUnfinishedJobs)
        return checking->finish(queueIsFull());
    if (!spec.targetChoice().empty())
        return checkPlaces(checking, 0);
    consult(checking, spec, [this, checking, &plan](Result<Checked> checked) {
        if (!checked)
            return checking->refuse(checked.error());
        plan.batch.spec = std::move(checked->spec);
        plan.batch.ownQueue = checked->ownQueue;
        plan.native = std::move(checked->native);
        plan.warnings = std::move(checked->warnings);
        freezeCode(checking);
    });
}

void Admission::consult(const std::shared_ptr<Checking>& checking, JobSpec spec, Receiver<Checked> done) {
    BatchPlan& plan = checking->plans[checking->next];
    Backend* backend = m_backends.find(spec.targetName());
    if (!backend || (spec.target && spec.targetName() == localTarget))
        return checking->refuse(unknownTarget(spec));
    plan.batch.allowedGpus = allowedGpus(overlaid(plan.submitter->environment, spec.environment));
    const bool ownQueue = backend->capabilities().ownQueue;
    const bool consults = ownQueue && checking->purpose.consults && ++checking->consulted <= mostConsulted;
    checking->deadline.start(longestCheck, [&late = *checking] {
        late.refuse(failure(fmt::format("Nothing was queued, as the job's files could not be read in {}. A file system "
                                        "that holds its folder, its PATH or its Python environment may be hanging.",
                                        durationText(longestCheck))));
    });
    // Only for a preview, and a job with a choice goes to another machine only for room that is free.
    const bool asksForVictims =
        checking->purpose.nativeRuns > 0 && plan.batch.spec.targetChoice().empty() && !spec.held;
    backend->check({std::move(spec), plan.submitter, consults, checking->purpose.nativeRuns, asksForVictims},
                   [this, checking, ownQueue, readsDirectives = backend->capabilities().takes.directives,
                    done = std::move(done)](Result<Checked> checked) {
                       checking->deadline.cancel();
                       if (!checked || !checking->done)
                           return checking->done ? done(std::move(checked)) : void();
                       // One long wait for a target that does not answer is enough.
                       checking->purpose.consults &= !checked->unanswered;
                       checked->ownQueue = ownQueue;
                       if (!ownQueue)
                           chooseMaskedVendor(checked->spec, m_queue.scheduler().pool().inventory());
                       if (checked->spec.script && !readsDirectives)
                           std::ranges::move(warningsAwayFromSlurm(*checked->spec.script),
                                             std::back_inserter(checked->warnings));
                       done(std::move(checked));
                   });
}

void Admission::freezeCode(const std::shared_ptr<Checking>& checking) {
    BatchPlan& plan = checking->plans[checking->next];
    const JobSpec& spec = plan.batch.spec;
    if (!spec.freezes || spec.snapshot || !checking->purpose.freezes)
        return planJobs(checking);
    m_freezing.run(
        [spec, submitter = plan.submitter, store = m_paths.snapshots()](const std::stop_token& stop) {
            return freeze(spec, overlaid(submitter->environment, spec.environment), store, stop);
        },
        [this, checking, &plan](Result<Frozen> frozen) {
            if (!frozen)
                return checking->refuse(frozen.error());
            plan.batch.spec.snapshot = std::move(frozen->snapshot);
            plan.batch.spec.directory = std::move(frozen->directory);
            std::ranges::move(frozen->warnings, std::back_inserter(plan.warnings));
            planJobs(checking);
        });
}

void Admission::planJobs(const std::shared_ptr<Checking>& checking) {
    BatchPlan& plan = checking->plans[checking->next];
    const auto goOn = [this, checking, &plan](Result<PlannedJobs> planned) {
        if (!planned)
            return checking->refuse(planned.error());
        std::ranges::move(planned->jobs, std::back_inserter(plan.jobs));
        std::ranges::move(planned->warnings, std::back_inserter(plan.warnings));
        ++checking->next;
        checkNext(checking);
    };
    const std::int64_t count = plan.repeatedBatch ? 0 : std::min(plan.batch.jobCount, checking->purpose.jobs);
    if (!plan.batch.spec.workload && count <= fewJobs && plan.batch.spec.lines.size() <= fewLines)
        return goOn(planJobsOf(plan.batch.spec, count));
    m_planning.run([spec = plan.batch.spec, count](const std::stop_token&) { return planJobsOf(spec, count); }, goOn);
}

void Admission::checkAgainstQueue(Plans& plans) {
    auto unfinished = std::ssize(m_journal.liveJobs());
    for (std::size_t index = 0; index < plans.size(); ++index) {
        if (const Status fit = tryCall([&] { return checkAgainstQueue(plans[index]), Done{}; }); !fit)
            throw ErrorException(aboutOneOf(plans, index, fit.error()));
        if ((unfinished += plans[index].batch.jobCount) > maxUnfinishedJobs)
            throw ErrorException(queueIsFull());
    }
}

void Admission::checkAgainstQueue(BatchPlan& plan) {
    const Batch& batch = plan.batch;
    const JobSpec& spec = batch.spec;
    if (!batch.places.empty())
        checkPlacesAgainstQueue(plan);
    // It may have been removed while the spec was being checked.
    else if (&m_backends.of(batch) != m_backends.find(spec.targetName()))
        throw ErrorException(unknownTarget(spec));
    else if (const auto never = batch.ownQueue
                                    ? std::nullopt
                                    : m_queue.scheduler().pool().whyNever(Demand::of(spec, batch.allowedGpus)))
        throw ErrorException(*never);
    m_rule(plan);
    if (const auto parents = tryCall([&] { return m_queue.resolve(spec.after); }); !parents)
        refuseField("after", parents.error().message);

    // An edited batch has an id, and is part of that work.
    if (const auto wait = spec.longestWait && batch.id == BatchId{}
                              ? m_queue.familyWaitAbove(batch.family, *spec.longestWait)
                              : std::nullopt) {
        throw ErrorException(failure(
            fmt::format("The template already has about {} of work, and its longest wait is {}. Try again later.",
                        formatDuration(*wait), durationText(*spec.longestWait))));
    }
}

std::optional<Submitted> Admission::earlierAnswer(const std::string& token) {
    if (token.empty())
        throw ErrorException(badInput("the request has no token"));
    Submitted found;
    for (const BatchId batch : m_store.batchesWithToken(token)) {
        const auto jobs = m_store.jobsOf(batch);
        found.jobs.insert(found.jobs.end(), jobs.begin(), jobs.end());
        if (jobs.size() > 1)
            found.sweeps.push_back(batch);
    }
    return found.jobs.empty() ? std::nullopt : std::optional(std::move(found));
}

Submitted Admission::commit(Plans plans, const std::string& token) {
    // A client that lost its connection may have asked again while this request was being checked.
    if (auto earlier = earlierAnswer(token))
        return std::move(*earlier);
    if (m_refusal)
        throw ErrorException(*m_refusal);
    checkAgainstQueue(plans);
    for (BatchPlan& plan : plans)
        plan.batch.spec.after = m_queue.inOwnIds(plan.batch.spec.after);

    Submitted result;
    Reruns::Successors successors;
    const bool immediate = startsAtOnce(plans);
    m_store.transaction([&] {
        std::pair<const Submitter*, std::int64_t> stored;
        for (BatchPlan& plan : plans) {
            if (plan.repeatedBatch)
                m_reruns.prepare(plan, successors);
            if (stored.first != plan.submitter.get())
                stored = {plan.submitter.get(), m_store.addSubmitter(*plan.submitter)};
            plan.batch.submitterId = stored.second;
            plan.batch.submittedAt = wallClock();
            const auto batch = m_store.addBatch(std::move(plan.batch), token);
            for (JobRecord& job : plan.jobs) {
                job.batch = batch;
                job.state = batch->spec.held ? JobState::Held : JobState::Queued;
                if (immediate)
                    m_backends.of(*batch).presync(job);
                job.id = result.jobs.emplace_back(m_store.addJob(job));
            }
            if (plan.repeatedBatch)
                m_reruns.record(plan, *batch, successors);
            if (batch->joins && std::ranges::count(result.joinedSweeps, batch->joins) == 0)
                result.joinedSweeps.push_back(*batch->joins);
            else if (!batch->joins && batch->jobCount > 1)
                result.sweeps.push_back(batch->id);
        }
    });

    for (BatchPlan& plan : plans) {
        std::ranges::move(plan.warnings, std::back_inserter(result.warnings));
        m_queue.enqueue(std::move(plan.jobs));
        for (const JobId original : plan.repeatedJobs)
            m_journal.announce(original);
    }
    return result;
}

/// Whether this is a single job with nothing to wait for.
bool Admission::startsAtOnce(const Plans& plans) const {
    const Scheduler& scheduler = m_queue.scheduler();
    if (plans.size() != 1 || scheduler.count(Phase::Queued) > 0 || scheduler.pool().inventory().drained)
        return false;
    const Batch& batch = plans.front().batch;
    return batch.jobCount == 1 && !batch.spec.held && batch.spec.after.empty() && !batch.spec.beginsAt &&
           batch.places.empty() && scheduler.pool().fits(Demand::of(batch.spec, batch.allowedGpus));
}

} // namespace pitwall
