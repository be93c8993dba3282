#include "core/display/job_cells.h"

#include "core/base/json.h"
#include "core/display/job_notes.h"

namespace pitwall {
namespace {

std::string heldDevicesText(const Job& job, const std::vector<std::string>& ids, const CellContext& context) {
    std::string numbers = deviceNumbers(ids, context.devices);
    if (!context.namesDeviceKinds || job.target != localTarget || ids.empty())
        return numbers;
    // Chips are numbered like tpu3.
    std::erase_if(numbers, [&](char each) { return job.gpuCount() == 0 && std::islower(each) != 0; });
    return (job.gpuCount() > 0 ? "GPU " : "TPU ") + numbers;
}

std::string nameText(const Job& job, const CellContext& context) {
    const std::string& name = job.shownName();
    const std::string common = job.sweepName.value_or("") + ' ';
    const bool hasParameters = mentions(name, "=") || mentions(name, " -");
    return context.isUnderSweep && hasParameters && name.starts_with(common) ? name.substr(common.size()) : name;
}

/// The numbers of its devices, "wants 2", or "CPU".
std::string placementText(const Job& job, const SweepProgress* sweep, const CellContext& context) {
    if (!job.usesDevices())
        return "CPU";
    if (sweep)
        return heldDevicesText(job, sweep->devices, context);
    if (job.progress.devices.empty() && job.target != localTarget)
        return job.target;
    if (isWaiting(job.state))
        return job.resources.tpus > 0 ? counted(job.resources.tpus, "TPU")
                                      : fmt::format("wants {}", job.resources.gpus);
    return heldDevicesText(job, job.progress.devices, context);
}

/// The time of day, with the date unless that is today. Of earlier years, the date alone.
std::string briefTime(TimePoint time, TimePoint now) {
    const auto parts = split(formatLocalTime(time), ' ');
    const std::string today = formatLocalTime(now);
    if (!today.starts_with(parts.front().substr(0, 4)))
        return parts.front();
    return (today.starts_with(parts.front()) ? "" : parts.front().substr(5) + ' ') + parts.back().substr(0, 5);
}

/// Trouble comes first, as the cell may be cut.
std::string noteWithTraining(const Job& job) {
    const std::string training = job.progress.causeKind == CauseKind::EarlyStop ? "" : trainingText(job);
    const std::string note = noteOn(job);
    if (training.empty() || note.empty())
        return training + note;
    return isUnsuccessful(job.state) || job.progress.warning ? note + ' ' + training : training + " · " + note;
}

std::string withUsersNote(const std::string& text, const Job& job) {
    return job.note ? fmt::format("{}{}“{}”", text, text.empty() ? "" : " ", printable(*job.note)) : text;
}

} // namespace

std::string cellText(const Job& job, const SweepProgress* sweep, int column, const CellContext& context) {
    switch (column) {
    case JobColumns::Id:
        return sweep ? toString(job.sweep.value()) : toString(job.id);
    case JobColumns::Name:
        return (job.starred ? "★ " : "") + (sweep ? job.sweepName.value_or("") : nameText(job, context));
    case JobColumns::State:
        return std::string(nameOf(sweep ? sweep->state() : job.state));
    case JobColumns::Devices:
        return placementText(job, sweep, context);
    case JobColumns::Time: {
        const auto elapsed = sweep ? sweep->elapsed(context.now) : job.elapsed(context.now);
        return elapsed ? elapsedText(*elapsed) : "";
    }
    case JobColumns::Submitted:
        return briefTime(job.submittedAt, context.now);
    case JobColumns::Owner:
        return job.shownOwner();
    case JobColumns::Gpus:
        return job.gpuCount() > 0 ? std::to_string(job.gpuCount()) + (sweep ? " each" : "") : "";
    case JobColumns::Partition:
        return job.billing.partition.value_or("");
    case JobColumns::TimeLimit:
        return job.timeLimit ? formatDuration(*job.timeLimit) : "";
    case JobColumns::IdOnTarget: {
        const std::string id = job.idOnTarget.value_or("");
        return sweep ? id.substr(0, id.find('_')) : id;
    }
    default:
        if (!sweep && context.sharesReason) {
            Job brief = job;
            brief.waitingReason = "Waits for the same.";
            return withUsersNote(noteWithTraining(brief), job);
        }
        return withUsersNote(sweep ? noteOn(*sweep, context.lastJob) : noteWithTraining(job), job);
    }
}

} // namespace pitwall
