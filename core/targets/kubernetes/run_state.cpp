#include "core/targets/kubernetes/run_state.h"

#include "core/targets/kubernetes/manifest.h"

namespace pitwall {
namespace {

int annotatedCount(const Json& pod, std::string_view key) {
    const auto count = parseInteger(textAt(pod, {"metadata", "annotations", key}));
    return static_cast<int>(std::clamp<std::int64_t>(count.value_or(0), 0, 1'000'000));
}

/// The first of these that holds, or null.
const Json& verdictOf(const Json& job, std::initializer_list<std::string_view> types) {
    for (const std::string_view type : types) {
        if (textAt(conditionOf(job, type), {"status"}) == "True")
            return conditionOf(job, type);
    }
    return at(job, {""});
}

const Json& failureOf(const Json& job) {
    return verdictOf(job, {"Failed", "FailureTarget"});
}

bool isComplete(const Json& job) {
    return !verdictOf(job, {"Complete", "SuccessCriteriaMet"}).is_null();
}

bool isOver(const Json& job) {
    return isComplete(job) || !failureOf(job).is_null();
}

bool isBeingDeleted(const Json& pod) {
    return !at(pod, {"metadata", "deletionTimestamp"}).is_null();
}

Job waitingJob(const Target& target, const std::string& id, std::optional<std::string> reason) {
    Job job = remoteJob(target, id, JobState::Queued);
    job.waitingReason = std::move(reason);
    return job;
}

/// It leaves out the evictions that a failure policy ignores.
int attemptByCounts(const Json& job) {
    const int failed = countAt(job, {"status", "failed"}).value_or(0);
    return std::max(1, std::min(failed + (failureOf(job).is_null() ? 1 : 0),
                                countAt(job, {"spec", "backoffLimit"}).value_or(0) + 1));
}

/// A failure policy's message is all that is left of a pod that is gone.
Job readWithoutPod(const Target& target, const Json& object, const std::string& id) {
    Job job = remoteJob(target, id, JobState::Failed);
    const std::string message = textAt(failureOf(object), {"message"});
    constexpr std::string_view beforeCode = "with exit code ";
    if (object.is_null()) {
        job.state = JobState::Lost;
        job.progress = {.cause = "It was deleted from Kubernetes before its end was seen.",
                        .causeKind = CauseKind::Lost};
    } else if (isComplete(object)) {
        job.state = JobState::Succeeded;
        job.progress = {.exitCode = 0};
    } else if (failureOf(object).is_null()) {
        job.state = JobState::Queued;
    } else if (mentions(message, "DisruptionTarget")) {
        job.progress = {.cause = "Kubernetes evicted it.", .causeKind = CauseKind::Preempted};
    } else if (const auto code = message.find(beforeCode); code != std::string::npos) {
        job.progress.exitCode =
            static_cast<int>(parseInteger(split(message.substr(code + beforeCode.size()), ' ').front()).value_or(1));
    } else {
        job.progress = {.cause = "Its pod failed or was evicted, and is gone with its exit status.",
                        .causeKind = CauseKind::Lost};
    }
    job.progress.attempt = attemptByCounts(object);
    return job;
}

bool willRunAgain(const Json& object, const Json& pod, const Job& ended) {
    const auto retries = countAt(object, {"spec", "backoffLimit"}).value_or(0);
    const Json& rules = listAt(object, {"spec", "podFailurePolicy", "rules"});
    const bool isSpared = ended.progress.causeKind == CauseKind::Preempted && !rules.empty() &&
                          textAt(rules.front(), {"action"}) == "Ignore";
    // With a sidecar that goes on, Kubernetes does not see the failure.
    return textAt(pod, {"status", "phase"}) == "Failed" && failureOf(object).is_null() &&
           (isSpared || annotatedCount(pod, failureCountKey) < retries);
}

JobAttempt attemptFrom(const Job& ended, int number) {
    const JobProgress& progress = ended.progress;
    return {.number = number,
            .startedAt = progress.startedAt,
            .finishedAt = progress.finishedAt,
            .state = JobState::Failed,
            .exitCode = progress.exitCode,
            .cause = progress.cause,
            .causeKind = progress.causeKind};
}

/// A pod that is gone was most likely evicted, if the next one knows of an eviction that is not accounted for.
std::vector<JobAttempt> earlierAttempts(const Target& target, const KubernetesRun& run) {
    std::map<int, JobAttempt> seen;
    int evictions = annotatedCount(run.pods.back(), ignoredCountKey);
    for (const Json& pod : std::span(run.pods).first(run.pods.size() - 1)) {
        const JobAttempt& attempt = seen[run.attemptOf(pod)] =
            attemptFrom(readPod(target, pod, {}), run.attemptOf(pod));
        evictions -= attempt.causeKind == CauseKind::Preempted ? 1 : 0;
    }
    std::vector<JobAttempt> attempts;
    for (int number = 1; number < std::min(run.attemptOf(run.pods.back()), maxRetries + mostRequeues); ++number) {
        if (seen.contains(number))
            attempts.push_back(seen.at(number));
        else if (evictions-- > 0)
            attempts.push_back(
                {.number = number, .cause = "Kubernetes evicted it.", .causeKind = CauseKind::Preempted});
    }
    return attempts;
}

Job readAttempts(const Target& target, const KubernetesRun& run, const std::string& id) {
    const Json& pod = run.pods.back();
    Job job = readPod(target, pod, id);
    auto attempts = earlierAttempts(target, run);
    int attempt = run.attemptOf(pod);
    if (isOver(run.job) && textAt(pod, {"status", "phase"}) == "Failed" &&
        attemptByCounts(run.job) > attempt - annotatedCount(pod, ignoredCountKey)) {
        // The last attempt's pod is gone, and this is an earlier one's.
        attempts.push_back(attemptFrom(job, attempt));
        attempt = attemptByCounts(run.job) + annotatedCount(pod, ignoredCountKey);
        job = readWithoutPod(target, run.job, id);
    } else if (job.state == JobState::Failed && willRunAgain(run.job, pod, job)) {
        attempts.push_back(attemptFrom(job, attempt++));
        job = waitingJob(target, id, "Kubernetes is about to make a pod for its next attempt.");
    }
    job.progress.attempt = attempt;
    job.attempts = std::move(attempts);
    return job;
}

/// The first rank to fail speaks for the job, once the others have been ended.
Job readRanks(const Target& target, const KubernetesRun& run, const std::string& id) {
    std::vector<Job> ranks;
    for (const Json& pod : run.pods)
        ranks.push_back(readPod(target, pod, id));
    const auto count = [&](JobState state) { return std::ranges::count(ranks, state, &Job::state); };
    const auto urgency = [&](const Job& rank) {
        static constexpr std::array order{JobState::Failed, JobState::Stopping, JobState::Running, JobState::Queued,
                                          JobState::Starting};
        return std::pair(std::ranges::find(order, rank.state) - order.begin(), rank.progress.finishedAt);
    };
    Job job = *std::ranges::min_element(ranks, {}, urgency);
    job.progress.nodes.clear();
    for (const Job& rank : ranks) {
        std::ranges::copy(rank.progress.nodes, std::back_inserter(job.progress.nodes));
        if (rank.progress.startedAt && job.progress.startedAt)
            job.progress.startedAt = std::min(job.progress.startedAt, rank.progress.startedAt);
        if (job.state == JobState::Succeeded)
            job.progress.finishedAt = std::max(job.progress.finishedAt, rank.progress.finishedAt);
        if (job.state == JobState::Running && rank.waitingReason)
            job.progress.warning = "Not all of its pods run. " + *rank.waitingReason;
    }
    if (job.state == JobState::Failed && count(JobState::Running) + count(JobState::Stopping) > 0 &&
        std::ranges::any_of(run.pods, [](const Json& pod) {
            return textAt(pod, {"status", "phase"}) == "Failed";
        }))
        job.state = JobState::Stopping;
    else if (job.state == JobState::Succeeded && count(JobState::Succeeded) < run.nodeCount() && !isOver(run.job))
        job.state = JobState::Running;
    return job;
}

} // namespace

int rankOf(const Json& pod) {
    return annotatedCount(pod, completionIndexKey);
}

int KubernetesRun::nodeCount() const {
    return countAt(job, {"spec", "completions"}).value_or(1);
}

int KubernetesRun::attemptOf(const Json& pod) const {
    // Before 1.29 pods are not told, but those that have failed are still there.
    const auto isEarlier = [&](const Json& other) {
        return nodeCount() == 1 && !isBeingDeleted(other) &&
               textAt(other, {"metadata", "creationTimestamp"}) < textAt(pod, {"metadata", "creationTimestamp"});
    };
    if (!at(pod, {"metadata", "annotations"}).contains(failureCountKey))
        return 1 + static_cast<int>(std::ranges::count_if(pods, isEarlier));
    return 1 + annotatedCount(pod, failureCountKey) + annotatedCount(pod, ignoredCountKey);
}

void KubernetesRun::sortPods() {
    std::ranges::sort(pods, {}, [](const Json& pod) {
        return std::tuple(rankOf(pod), textAt(pod, {"metadata", "creationTimestamp"}), !isBeingDeleted(pod));
    });
}

Job readRun(const Target& target, const KubernetesRun& run, const std::string& idOnTarget) {
    if (at(run.job, {"spec", "suspend"}) == true && !isOver(run.job)) {
        const std::string queue = textAt(run.job, {"metadata", "labels", kueueQueueLabel});
        return waitingJob(target, idOnTarget,
                          queue.empty()
                              ? "Its Job is suspended."
                              : fmt::format("It waits for Kueue to admit it from the queue {}.", printable(queue)));
    }
    // What a suspension has left is not of the run that follows it.
    KubernetesRun present = run;
    const std::string resumed = textAt(conditionOf(run.job, "Suspended"), {"lastTransitionTime"});
    std::erase_if(present.pods, [&](const Json& pod) {
        return isBeingDeleted(pod) && textAt(pod, {"metadata", "creationTimestamp"}) <= resumed &&
               (!isOver(run.job) || present.pods.size() > static_cast<std::size_t>(run.nodeCount()));
    });
    if (present.pods.empty())
        return readWithoutPod(target, run.job, idOnTarget);

    Job job = run.nodeCount() > 1 ? readRanks(target, present, idOnTarget) : readAttempts(target, present, idOnTarget);
    // A pod that somebody deletes may exit with 0 all the same.
    if (job.state == JobState::Succeeded && !isOver(run.job) && !run.job.is_null() &&
        std::ranges::any_of(present.pods, isBeingDeleted)) {
        job.state = JobState::Stopping;
    } else if (!failureOf(run.job).is_null() &&
               (job.state == JobState::Succeeded || job.state == JobState::Killed ||
                (job.state == JobState::Failed && std::ssize(present.pods) < run.nodeCount() &&
                 job.progress.exitCode > 128))) {
        const Job told = readWithoutPod(target, run.job, idOnTarget);
        job.state = JobState::Failed;
        job.progress.causeKind = told.progress.causeKind.value_or(CauseKind::Signal);
        job.progress.cause = told.progress.causeKind == CauseKind::Preempted
                                 ? told.progress.cause
                                 : "Its pod was deleted before it had finished.";
    }
    return job;
}

} // namespace pitwall
