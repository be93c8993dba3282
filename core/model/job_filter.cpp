#include "core/model/job_filter.h"

#include "core/base/json.h"
#include "core/model/sweep.h"

#include <algorithm>

namespace pitwall {
namespace {

std::string keywordLines(const std::string& name, const std::string& target,
                         const std::optional<std::string>& templateName, const std::vector<std::string>& command,
                         const Bindings& parameters) {
    std::string text = name + '\n' + target + '\n' + templateName.value_or("") + '\n' + join(command, "\n");
    for (const auto& [parameter, value] : parameters)
        text.append("\n").append(parameter).append("=").append(value);
    return text;
}

} // namespace

bool JobFilter::admits(JobState state) const {
    return states.empty() || std::ranges::count(states, state) > 0;
}

bool JobFilter::admits(TimePoint submittedAt, std::optional<TimePoint> finishedAt) const {
    return finishedAt.value_or(submittedAt) >= since;
}

bool JobFilter::admitsKeywords(std::string_view keywords) const {
    const std::string text = lowercased(keywords);
    return std::ranges::all_of(words,
                               [&](const std::string& word) { return text.find(lowercased(word)) != text.npos; });
}

bool JobFilter::admits(const Job& job) const {
    return admits(job.state) && (job.starred || !starredOnly) && admits(job.submittedAt, job.progress.finishedAt) &&
           (words.empty() || admitsKeywords(keywordsOf(job)));
}

std::string keywordsOf(const Job& job) {
    return keywordLines(job.name, job.target, job.templateName, job.command, job.parameters) + '\n' +
           job.note.value_or("");
}

std::string keywordsOf(const JobSpec& spec, std::int64_t position) {
    const SweepPoint run(spec, position);
    return keywordLines(run.name(), spec.targetName(), spec.templateName, run.shownCommand(), run.bindings());
}

FoldedSweep FoldedSweep::of(Job first, const SweepProgress& progress, std::optional<Job> last) {
    FoldedSweep sweep{
        std::move(first),     {}, progress.startedAt, progress.finishedAt, progress.devices, std::move(last),
        progress.stoppedEarly};
    for (std::size_t state = 0; state < progress.counts.size(); ++state) {
        if (progress.counts[state] > 0)
            sweep.counts.emplace(nameOf(static_cast<JobState>(state)), progress.counts[state]);
    }
    return sweep;
}

SweepProgress FoldedSweep::progress() const {
    SweepProgress progress{
        .stoppedEarly = stoppedEarly, .startedAt = startedAt, .finishedAt = finishedAt, .devices = devices};
    for (const auto& [name, count] : counts) {
        const JobState state = enumNamed<JobState>(name).value_or(JobState::Unknown);
        progress.counts[static_cast<std::size_t>(state)] += count;
        progress.total += count;
        progress.finished += isFinished(state) ? count : 0;
    }
    if (last)
        progress.last = last->outline();
    return progress;
}

} // namespace pitwall
