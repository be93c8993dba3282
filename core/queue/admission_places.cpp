// The part of Admission that settles which of a job's choice of targets can honour it.

#include "core/queue/admission.h"

#include "core/base/field_reader.h"

namespace pitwall {
namespace {

void leaveOut(BatchPlan& plan, const std::string& target, const Error& why) {
    plan.refusals.push_back(fmt::format("{}: {}{}", target, why.message, why.message.ends_with('.') ? "" : "."));
    plan.warnings.push_back("It will not run on " + plan.refusals.back());
}

Error noneCanHonour(const BatchPlan& plan) {
    return badInput("none of its targets can take it. " + join(plan.refusals, " "), "on");
}

} // namespace

void Admission::checkPlaces(const std::shared_ptr<Checking>& checking, std::size_t next) {
    BatchPlan& plan = checking->plans[checking->next];
    const JobSpec& spec = plan.batch.spec;
    const auto choice = spec.targetChoice();
    if (next == choice.size()) {
        plan.batch.ownQueue = false;
        return plan.batch.places.empty() ? checking->refuse(noneCanHonour(plan)) : freezeCode(checking);
    }
    const std::string& target = choice[next];
    if (const Backend* backend = m_backends.find(target);
        backend ? target != localTarget && !backend->capabilities().ownQueue : plan.keepsTargets) {
        leaveOut(plan, target,
                 badInput(backend ? "a Cloud TPU cannot be one of several targets" : "that target has been removed"));
        return checkPlaces(checking, next + 1);
    }
    const Place unchecked{target, false, spec.pythonEnvironment, spec.resources, spec.cluster};
    consult(checking, unchecked.appliedTo(spec), [this, checking, &plan, target, next](Result<Checked> checked) {
        if (!checked) {
            leaveOut(plan, target, checked.error());
            return checkPlaces(checking, next + 1);
        }
        const JobSpec& there = checked->spec;
        plan.batch.places.push_back(
            {target, checked->ownQueue, there.pythonEnvironment, there.resources, there.cluster});
        for (const std::string& warning : checked->warnings)
            plan.warnings.push_back(fmt::format("On {}: {}", target, warning));
        if (checked->native)
            plan.native = fmt::format("{}{} would get:\n\n{}", plan.native ? *plan.native + "\n\n" : "", target,
                                      trimmed(*checked->native));
        checkPlaces(checking, next + 1);
    });
}

void Admission::checkPlacesAgainstQueue(BatchPlan& plan) {
    Batch& batch = plan.batch;
    const Place* here = batch.placeOn(localTarget);
    const auto never = here ? m_queue.scheduler().pool().whyNever(Demand::of(
                                  here->appliedTo({.environment = batch.spec.environment}), batch.allowedGpus))
                            : std::nullopt;
    if (!never)
        return;
    leaveOut(plan, std::string(localTarget), *never);
    std::erase_if(batch.places, [](const Place& place) { return !place.ownQueue; });
    if (batch.places.empty())
        throw ErrorException(noneCanHonour(plan));
}

} // namespace pitwall
