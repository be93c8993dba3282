#include "core/queue/job_editor.h"

#include "core/base/field_reader.h"
#include "core/client/job_changes.h"

namespace pitwall {
namespace {

constexpr Duration patienceForTargets = std::chrono::seconds(50);

/// What a job that has started can still take.
bool isLive(std::string_view field) {
    return isAmong(field, {"time", "max_parallel", "halt_after", "halt_in_a_row"});
}

/// What no target hears of. Nor does the cap matter there to a job that runs.
bool staysHere(std::string_view field, const Batch& batch, bool waits) {
    return isAmong(field, {"halt_after", "halt_in_a_row", "minimize", "maximize", "early_stop", "first_rung",
                           "metric_pattern", "events_dir", "longest_wait"}) ||
           (field == "max_parallel" && (!waits || batch.unplaced || batch.capsHere));
}

Batch forStarted(Batch batch, const JobSpec& wanted) {
    batch.spec.timeLimit = wanted.timeLimit;
    batch.spec.maxParallel = wanted.maxParallel;
    batch.spec.haltAfter = wanted.haltAfter;
    batch.spec.haltInARow = wanted.haltInARow;
    return batch;
}

Error tooLateFor(JobId job, const JobRecord* record) {
    return failure(fmt::format("Job {} {}", toString(job),
                               !record ? "has finished; rerun it to run it in another way"
                               : record->state == JobState::Stopping
                                   ? "is already being stopped"
                                   : "has started, so only its time limit, name, star and note can change"));
}

void validate(const Annotations& annotations) {
    const std::string name = annotations.name.value_or("");
    if (name.size() > maxNameBytes || printable(name) != name)
        refuseField("name", fmt::format("a name is one line of text, of up to {} bytes", maxNameBytes));
    if (annotations.note.value_or("").size() > maxNoteBytes)
        refuseField("note", fmt::format("a note has up to {} bytes", maxNoteBytes));
}

} // namespace

void JobEditor::Edit::warn(const std::string& warning) {
    if (std::ranges::count(warnings, warning) == 0)
        warnings.push_back(warning);
}

const JobRecord* JobEditor::unfinished(JobId job) const {
    const JobRecord* record = m_journal.live(job);
    return record && !isFinished(record->state) ? record : nullptr;
}

void JobEditor::edit(EditRequest request, Receiver<Edited> done) {
    begin(Ongoing(new Edit{std::move(request), std::move(done)}));
}

void JobEditor::attempt(const Ongoing& edit, const Task& step) {
    if (const Status taken = guarded("editing jobs", step); !taken)
        finish(edit, taken.error());
}

void JobEditor::begin(const Ongoing& edit) {
    attempt(edit, [&] {
        const EditRequest& request = edit->request;
        validate(request.annotations);
        if (const auto& problem = m_journal.problem())
            throw ErrorException(failure("Nothing was changed. " + *problem));
        edit->jobs = m_queue.resolve(request.ids);
        Selection singles = request.ids;
        std::erase_if(singles, [](const std::string& id) { return parseBatchId(id); });
        edit->named = m_queue.resolve(singles);
        if (request.change == JobChange() && !request.toFront) {
            annotate(*edit);
            return finish(edit, Edited{std::ssize(edit->jobs)});
        }
        plan(*edit);
        for (const auto& [old, change] : edit->changes) {
            if (m_busy.contains(old->id))
                return m_postponed.push_back(edit);
        }
        for (const auto& [old, change] : edit->changes)
            m_busy.insert(*edit->batches.insert(old->id).first);
        checkNext(edit, edit->changes.begin());
    });
}

void JobEditor::requireWholeSweep(const Change& change, const EditRequest& request) {
    const std::string sweep = toString(change.old->id);
    if (change.old->jobCount == 1 || std::ranges::count(request.ids, sweep) > 0)
        return;
    for (const char* field : {"max_parallel", "halt_after", "halt_in_a_row"}) {
        if (change.fields.contains(field))
            refuseField(field, fmt::format("it holds for all of a sweep's runs, so edit the sweep, {}", sweep));
    }
}

void JobEditor::plan(Edit& edit) {
    edit.changes.clear();
    for (const JobId id : edit.jobs) {
        const JobRecord* job = unfinished(id);
        const bool isNamed = std::ranges::binary_search(edit.named, id);
        if (!job && isNamed)
            throw ErrorException(tooLateFor(id, job));
        if (!job)
            continue;
        const auto [entry, isNew] = edit.changes.try_emplace(job->terms().get());
        Change& change = entry->second;
        if (isNew) {
            change.forWaiting = *(change.old = job->terms());
            if (change.old->spec.dask)
                refuseField("", fmt::format("job {} is part of a Dask cluster; scale that", toString(id)));
            change.forWaiting.spec = changed(change.old->spec, edit.request.change);
            change.fields = changedFields(change.old->spec, change.forWaiting.spec);
            std::ranges::copy_if(change.fields, std::inserter(change.liveFields, change.liveFields.end()), isLive);
        }
        if (isNamed)
            requireWholeSweep(change, edit.request);
        change.anyWaits |= isWaiting(job->state);
        if (isWaiting(job->state))
            continue;
        const auto& cause = job->detail().stopCause;
        const bool isEnding = job->state == JobState::Stopping && !(cause && cause->requeues);
        if (isNamed && (isEnding || change.fields != change.liveFields || edit.request.toFront))
            throw ErrorException(tooLateFor(id, job));
        const auto limit = change.fields.contains("time") ? change.forWaiting.spec.timeLimit : std::nullopt;
        if (const auto& start = job->detail().progress.startedAt; limit && start && *start + *limit <= wallClock())
            refuseField("time", fmt::format("job {} has run for {} already; kill it if it is to end now", toString(id),
                                            formatDuration(wallClock() - *start)));
    }
}

void JobEditor::checkNext(const Ongoing& edit, std::map<const Batch*, Change>::iterator next) {
    while (next != edit->changes.end() && (!next->second.anyWaits || next->second.fields.empty()))
        ++next;
    if (next == edit->changes.end())
        return reachTargets(edit);
    Batch& batch = next->second.forWaiting;
    batch.places.clear();
    m_admission.review({.batch = std::move(batch),
                        .submitter = std::make_shared<const Submitter>(m_store.submitter(next->first->submitterId)),
                        .keepsTargets = !next->second.fields.contains("on")},
                       [this, edit, next](Result<BatchPlan> checked) {
                           attempt(edit, [&] {
                               BatchPlan plan = std::move(checked).orThrow();
                               next->second.forWaiting = std::move(plan.batch);
                               for (const std::string& warning : plan.warnings)
                                   edit->warn(warning);
                               checkNext(edit, std::next(next));
                           });
                       });
}

void JobEditor::checkParents(const Edit& edit) const {
    for (const auto& [old, change] : edit.changes) {
        if (!change.fields.contains("after"))
            continue;
        const auto parents = m_queue.resolve(change.forWaiting.spec.after);
        if (const auto loop = m_queue.scheduler().firstAwaited(parents, edit.jobs))
            refuseField("after", fmt::format("job {} would then wait for itself", toString(*loop)));
        for (const JobId parent : parents) {
            if (!unfinished(parent) && !m_queue.endedAsMeant(parent))
                refuseField("after", fmt::format("job {} has ended without success, so what comes after it would be "
                                                 "skipped",
                                                 toString(parent)));
        }
    }
}

void JobEditor::reachTargets(const Ongoing& edit) {
    checkParents(*edit);
    // By their batch on their target, and by whether they wait.
    std::map<std::pair<const Batch*, bool>, std::vector<JobId>> groups;
    for (const JobId id : edit->jobs) {
        const JobRecord* job = unfinished(id);
        if (!job || !m_queue.scheduler().isActive(id))
            continue;
        const Change& change = edit->changes.at(job->terms().get());
        if (std::ranges::binary_search(edit->named, id) && !isWaiting(job->state) &&
            (change.fields != change.liveFields || edit->request.toFront))
            throw ErrorException(tooLateFor(id, job));
        if (job->state != JobState::Stopping)
            groups[{job->batch.get(), isWaiting(job->state)}].push_back(id);
        edit->hasPaused |= job->batch->ownQueue;
    }
    for (const BatchId batch : edit->hasPaused ? edit->batches : std::set<BatchId>())
        m_queue.setPaused(batch, true);
    edit->deadline = steadyClock() + patienceForTargets;
    for (auto& [key, jobs] : groups)
        amendOrWithdraw(edit, std::move(jobs));
    awaitTargets(edit);
}

void JobEditor::amendOrWithdraw(const Ongoing& edit, std::vector<JobId> jobs) {
    const JobRecord& first = *m_journal.live(jobs.front());
    const auto batch = first.batch;
    const Change& change = edit->changes.at(first.terms().get());
    const bool waits = isWaiting(first.state);
    Backend& backend = m_backends.of(*batch);
    const Place* place = change.forWaiting.placeOn(batch->spec.targetName());
    Amendment amendment{place ? place->appliedTo(change.forWaiting.spec) : change.forWaiting.spec,
                        waits ? change.fields : change.liveFields,
                        edit->request.toFront && waits && !batch->unplaced && !change.fields.contains("on")};
    std::erase_if(amendment.fields, [&](std::string_view field) { return staysHere(field, *batch, waits); });

    const auto take = [this, edit, jobs, waits, toFront = amendment.toFront](const Status& amended) {
        --edit->unanswered;
        for (const JobId id : jobs) {
            const JobRecord* job = edit->done ? unfinished(id) : nullptr;
            if (amended) {
                edit->amended[id] = waits;
            } else if (job && isWaiting(job->state) && !(toFront && job->detail().handover) &&
                       (!job->detail().handover || m_backends.of(*job->batch).snapshot().isLive())) {
                if (const JobSpec& spec = job->batch->spec;
                    job->detail().handover && !edit->changes.at(job->terms().get()).fields.contains("on"))
                    edit->warn(
                        fmt::format("That cannot be changed in place, so what waited on {} loses its place there.",
                                    spec.targetName()));
                m_backends.of(*job->batch).withdraw(edit->withdrawn.emplace_back(id), false);
            } else {
                edit->refusals.emplace(id, amended.error());
            }
        }
    };
    ++edit->unanswered;
    // A job with a choice must not keep a place in a target that can no longer honour it, and waits out a delay here.
    const bool keepsTarget = !waits || !batch->unplaced || (place && !change.fields.contains("begin"));
    if (keepsTarget && amendment.fields.empty() && !amendment.toFront)
        take(Done{});
    else if (keepsTarget && std::ranges::includes(backend.capabilities().amends, amendment.fields))
        backend.amend(jobs, std::move(amendment), take);
    else
        take(failure(backend.snapshot().status.problem.value_or(
            fmt::format("{} cannot change that for a job that it has{}", batch->spec.targetName(),
                        amendment.toFront ? "; make the change first, and then move it" : ""))));
}

void JobEditor::awaitTargets(const Ongoing& edit) {
    const auto isOnItsWayBack = [this](JobId id) {
        return m_queue.scheduler().isActive(id) && isWaiting(m_journal.live(id)->state);
    };
    if (edit->unanswered == 0 &&
        (steadyClock() > edit->deadline || std::ranges::none_of(edit->withdrawn, isOnItsWayBack)))
        return finish(edit, commit(*edit));
    if (!edit->timer)
        edit->timer.emplace(m_loop);
    edit->timer->start(std::chrono::milliseconds(20),
                       [this, edit] { attempt(edit, [this, edit] { awaitTargets(edit); }); });
}

Edited JobEditor::commit(Edit& edit) {
    checkParents(edit);
    const bool toFront = edit.request.toFront;
    Edited result;
    std::optional<Error> refusal;
    Groups groups;
    for (const JobId id : edit.jobs) {
        const JobRecord* job = unfinished(id);
        const Change* change = job ? &edit.changes.at(job->terms().get()) : nullptr;
        const auto amended = edit.amended.find(id);
        const bool isHere = job && !m_queue.scheduler().isActive(id);
        // One that has come back since it was checked gets only what needs no check.
        const bool takesAll = job && change->anyWaits && (isHere || (amended != edit.amended.end() && amended->second));
        // One that is being stopped may have another attempt.
        const bool takesSome = isHere || (job && (amended != edit.amended.end() || job->state == JobState::Stopping));
        if (takesAll ? !change->fields.empty() || toFront : takesSome && !change->liveFields.empty())
            groups[{change->old.get(), takesAll}].push_back(id);
        if (takesAll || (takesSome && change->fields == change->liveFields && !toFront)) {
            ++result.changed;
            continue;
        }
        const auto refused = edit.refusals.find(id);
        const bool isStuck = job && (refused != edit.refusals.end() || isWaiting(job->state));
        result.started += job && !isStuck ? 1 : 0;
        if (refusal || (!isStuck && !std::ranges::binary_search(edit.named, id)))
            continue;
        refusal = !isStuck ? tooLateFor(id, job)
                           : failure(fmt::format("Job {} was not changed: {}", toString(id),
                                                 refused == edit.refusals.end() ? "its target has not given it back"
                                                                                : refused->second.message));
    }
    if (!refusal && result.changed == 0 && groups.empty())
        refusal = failure("None of its runs is still waiting, so only its time limit and its cap can change");
    // What a target has already taken must be kept here too.
    if (refusal && (edit.amended.empty() || groups.empty()))
        throw ErrorException(*refusal);

    revise(edit, groups);
    reviseSweeps(edit.request);
    annotate(edit);
    if (refusal)
        throw ErrorException(failure(refusal->message + ". The other jobs were changed"));
    result.warnings = edit.warnings;
    return result;
}

void JobEditor::revise(Edit& edit, const Groups& groups) {
    std::vector<std::pair<std::pair<const Batch*, bool>, std::vector<JobId>>> ordered(groups.begin(), groups.end());
    // A later revision goes further to the front, and so the oldest job gets the last.
    std::ranges::sort(ordered, std::greater(), [](const auto& group) { return group.second.front(); });
    std::vector<JobQueue::Revised> revisions;
    for (auto& [key, jobs] : ordered) {
        const Change& change = edit.changes.at(key.first);
        Batch batch = key.second ? change.forWaiting : forStarted(*change.old, change.forWaiting.spec);
        if (key.second && change.fields.contains("priority"))
            batch.frontAt.reset();
        // Jobs for different targets must not share a line.
        batch.movedIn = batch.frontAt && !change.fields.contains("on")
                            ? std::optional(change.old->movedIn.value_or(change.old->revision))
                            : std::nullopt;
        if (key.second && edit.request.toFront) {
            batch.frontAt = std::max(m_queue.scheduler().highestPriority().value_or(-maxPriority), batch.spec.priority);
            batch.movedIn.reset();
        }
        const Scheduler& scheduler = m_queue.scheduler();
        if (change.fields.contains("halt_after")) {
            const std::int64_t failed = scheduler.countFailed(batch.id);
            const bool isPassed = batch.spec.haltAfter > 0 && failed >= batch.spec.haltAfter;
            batch.haltsAt = isPassed ? std::optional(failed + 1) : std::nullopt;
        }
        if (batch.ownQueue && batch.spec.maxParallel > 0 && !batch.capsHere &&
            jobs.size() < scheduler.countUnfinished(batch.id) &&
            std::ranges::none_of(jobs, [&](JobId job) { return scheduler.isActive(job); })) {
            batch.capsHere = true;
            edit.warn("This machine now keeps the sweep's cap, so the changed runs start only while it is on.");
        }
        revisions.push_back({m_store.newRevision(std::move(batch)), std::move(jobs)});
    }
    m_queue.revise(revisions);
}

void JobEditor::reviseSweeps(const EditRequest& request) {
    for (const std::string& id : request.change == JobChange() ? Selection() : request.ids) {
        if (const auto sweep = parseBatchId(id))
            m_journal.write([sweep = *sweep, change = request.change](Store& store) {
                // It may make sense only with what its runs were given one by one.
                if (const auto spec = tryCall([&] { return changed(store.specOf(sweep), change); }))
                    store.saveSpec(sweep, *spec);
            });
    }
}

void JobEditor::annotate(const Edit& edit) {
    const Annotations& annotations = edit.request.annotations;
    if (annotations == Annotations())
        return;
    std::vector<BatchId> sweeps;
    std::vector<JobId> jobs = edit.named;
    for (const std::string& id : edit.request.ids) {
        // The batch of a single job is no sweep, but its id finds that job.
        if (const auto sweep = parseBatchId(id); sweep && m_store.batch(*sweep)->sweep() == sweep)
            sweeps.push_back(*sweep);
        else if (sweep)
            std::ranges::copy(m_queue.resolve({id}), std::back_inserter(jobs));
    }
    m_journal.write([annotations, sweeps, jobs](Store& store) {
        for (const BatchId sweep : sweeps)
            store.annotate(sweep, annotations);
        for (const JobId job : jobs)
            store.annotate(job, annotations);
    });
    for (const JobId job : edit.jobs)
        m_journal.announce(job);
}

void JobEditor::finish(const Ongoing& edit, Result<Edited> result) {
    if (!edit->done)
        return;
    const auto done = std::exchange(edit->done, nullptr);
    for (const BatchId batch : edit->batches) {
        m_busy.erase(batch);
        if (edit->hasPaused)
            m_queue.setPaused(batch, false);
    }
    done(std::move(result));
    for (const Ongoing& next : edit->batches.empty() ? std::list<Ongoing>() : std::exchange(m_postponed, {}))
        begin(next);
}

} // namespace pitwall
