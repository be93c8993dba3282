#include "core/display/job_notes.h"

#include "core/base/json.h"
#include "core/model/metric_names.h"

namespace pitwall {

std::string noteOn(const Job& job) {
    std::vector<std::string> sentences;
    if (isForeign(job.id))
        sentences.push_back(fmt::format("Job {} on {}{}.", job.idOnTarget.value_or(""), job.target,
                                        job.billing.owner ? ", of " + *job.billing.owner : ""));
    if (job.progress.warning)
        sentences.push_back(*job.progress.warning);
    if (isWaiting(job.state) && job.timeToStart && *job.timeToStart >= std::chrono::seconds(1))
        sentences.push_back("Starts in about " + formatDuration(*job.timeToStart) + '.');
    if (job.state == JobState::Running && job.timeToFinish)
        sentences.push_back(*job.timeToFinish < std::chrono::seconds(1)
                                ? "Due to finish."
                                : "About " + formatDuration(*job.timeToFinish) + " left.");
    if (job.waitingReason)
        sentences.push_back(*job.waitingReason);
    if (job.fairShare && isWaiting(job.state))
        sentences.push_back(fmt::format("Your fair share is {:.2f}.", *job.fairShare));
    if (job.progress.cause)
        sentences.push_back(*job.progress.cause);
    if (job.placement)
        sentences.push_back(*job.placement);
    if (job.rerunAs)
        sentences.insert(sentences.begin(), fmt::format("Rerun as job {}.", toString(*job.rerunAs)));
    if (job.progress.gpuMemoryReturned == false)
        sentences.emplace_back("Its GPU memory did not come back.");
    else if (job.progress.gpuMemoryReturned && job.state == JobState::Killed &&
             job.progress.causeKind != CauseKind::EarlyStop)
        sentences.emplace_back("GPU memory returned.");
    return join(sentences, " ");
}

std::string trainingText(const Job& job, bool withTimeLeft) {
    const auto& progress = job.training.progress;
    const auto fraction = progress ? progress->fraction() : std::nullopt;
    std::vector<std::string> parts;
    if (progress && !(job.state == JobState::Succeeded && fraction == 1.0))
        parts.push_back(fraction ? fmt::format("{} %", static_cast<int>(100 * *fraction)) : progress->text());
    if (withTimeLeft && job.state == JobState::Running && job.timeToFinish >= std::chrono::seconds(1))
        parts.push_back(formatDuration(job.timeToFinish.value_or(Duration())) + " left");
    if (const auto name = mainMetric(job.training.metrics, job.objective))
        parts.push_back(abbreviated(*name, 30) + ' ' + job.training.metrics.at(*name).text());
    return join(parts, " · ");
}

std::string noteOn(const SweepProgress& sweep, const std::optional<Job>& lastJob) {
    std::string text = fmt::format("{} of {} done", sweep.count(JobState::Succeeded), sweep.total);
    for (const JobState state : {JobState::Failed, JobState::Lost, JobState::Killed, JobState::Skipped}) {
        if (const auto count = sweep.count(state) - (state == JobState::Killed ? sweep.stoppedEarly : 0); count > 0)
            text += fmt::format(", {} {}", count, nameOf(state));
    }
    if (sweep.stoppedEarly > 0)
        text += fmt::format(", {} stopped early", sweep.stoppedEarly);
    text += '.';
    if (lastJob && lastJob->timeToFinish && *lastJob->timeToFinish >= std::chrono::seconds(1))
        text += " About " + formatDuration(*lastJob->timeToFinish) + " left.";
    else if (lastJob && !isActive(sweep.state()))
        text += ' ' + lastJob->waitingReason.value_or("");
    return text;
}

std::string elapsedText(Duration elapsed) {
    const auto seconds = std::chrono::round<std::chrono::seconds>(elapsed).count();
    return seconds > 60 && seconds < 600 ? fmt::format("{} min {:02} s", seconds / 60, seconds % 60)
                                         : formatDuration(elapsed);
}

std::string ignoreAdvice(int pid) {
    return fmt::format(" To run beside that process: pitwall ignore {}", pid);
}

std::string withIdsOn(std::string_view target, std::string text) {
    for (const std::string_view word : {"job ", "Job "}) {
        for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
            if (at += word.size(); text[at] >= '0' && text[at] <= '9')
                text.insert(at, fmt::format("{}:", target));
        }
    }
    return text;
}

std::string preemptionWarning(const std::vector<std::string>& victims) {
    return fmt::format("It would pre-empt job{} {}, which would save and go back to the queue.",
                       victims.size() > 1 ? "s" : "", join(victims, ", "));
}

Job withoutIgnoreAdvice(Job job) {
    if (job.waitingReason && !job.blockingPids.empty()) {
        std::string& reason = *job.waitingReason;
        reason.resize(reason.size() - std::min(reason.size(), ignoreAdvice(job.blockingPids.front()).size()));
    }
    job.blockingPids.clear();
    return job;
}

} // namespace pitwall
