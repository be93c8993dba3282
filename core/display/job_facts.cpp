#include "core/display/job_facts.h"

#include "core/base/json.h"
#include "core/base/shell_words.h"
#include "core/display/job_notes.h"
#include "core/model/metric_names.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

std::string amountsText(const HostAmounts& amounts) {
    std::vector<std::string> parts;
    if (amounts.cpus)
        parts.push_back(formatCpus(*amounts.cpus));
    if (amounts.memoryBytes)
        parts.push_back(formatBytes(*amounts.memoryBytes));
    return join(parts, ", ");
}

std::string gpuText(const Job& job) {
    const Resources& resources = job.resources;
    if (resources.gpus == 0)
        return "none";
    return fmt::format("{}{}{}{}", resources.gpus, resources.gpuType ? " × " + *resources.gpuType : "",
                       resources.gpuMemoryBytes ? ", sharing with " + formatBytes(*resources.gpuMemoryBytes) : "",
                       job.simulated ? " (simulated)" : "");
}

std::string energyText(double joules) {
    const double wattHours = joules / 3600;
    return wattHours < 1000 ? fmt::format("{:.1f} Wh", wattHours) : fmt::format("{:.1f} kWh", wattHours / 1000);
}

/// Each has only what is known of both.
std::pair<std::string, std::string> askedAndUsed(const Job& job) {
    const JobUsage usage = job.progress.usage.value_or(JobUsage());
    const HostAmounts& requests = job.resources.requests;
    std::vector<std::string> asked;
    std::vector<std::string> used;
    const auto add = [&](std::string wanted, std::string got) {
        asked.push_back(std::move(wanted));
        used.push_back(std::move(got));
    };
    if (job.gpuCount() > 0 && usage.busyDevices && usage.meanUtilizationPercent)
        add(counted(job.gpuCount(), "GPU"),
            fmt::format("{} (mean load of all {:.0f} %)", counted(std::ssize(*usage.busyDevices), "GPU"),
                        *usage.meanUtilizationPercent));
    if (requests.cpus && usage.meanCpus)
        add(formatCpus(*requests.cpus), fmt::format("{:.1f} CPUs", *usage.meanCpus));
    if (requests.memoryBytes && usage.peakMemoryBytes)
        add(formatBytes(*requests.memoryBytes), formatBytes(*usage.peakMemoryBytes));
    if (const auto elapsed = job.elapsed({}); elapsed && job.timeLimit)
        add(formatDuration(*job.timeLimit), formatDuration(*elapsed));
    return {join(asked, ", "), join(used, ", ")};
}

std::string paceText(double stepsPerSecond) {
    return stepsPerSecond >= 1 ? MetricValue{stepsPerSecond}.text() + " steps/s"
                               : MetricValue{1 / stepsPerSecond}.text() + " s a step";
}

std::string metricsText(const Metrics& metrics) {
    constexpr std::size_t mostShown = 8;
    std::vector<std::string> shown;
    for (const auto& [name, value] : metrics)
        shown.push_back(name);
    std::ranges::sort(shown, showsBefore);
    shown.resize(std::min(shown.size(), mostShown));
    for (std::string& name : shown)
        name += ' ' + metrics.at(name).text();
    return join(shown, ", ") +
           (metrics.size() > mostShown ? fmt::format(" and {} more", metrics.size() - mostShown) : "");
}

/// "failed after 3 min on local, devices 0–1 (2 × NVIDIA A100). Exited with status 1."
std::string attemptText(const JobAttempt& attempt, const std::vector<Device>& devices) {
    const auto length =
        JobOutline{{}, attempt.state, attempt.startedAt}.elapsed(attempt.finishedAt.value_or(TimePoint()));
    std::string text(nameOf(attempt.state));
    if (length)
        text += " after " + formatDuration(*length);
    if (attempt.target)
        text += " on " + *attempt.target;
    if (!attempt.devices.empty())
        text += (attempt.devices.size() == 1 ? ", device " : ", devices ") + deviceNumbers(attempt.devices, devices);
    if (attempt.hardware)
        text += " (" + *attempt.hardware + ')';
    return text + '.' + (attempt.cause ? ' ' + *attempt.cause : "");
}

} // namespace

std::vector<std::pair<std::string, std::string>> jobFacts(const Job& job, const std::vector<Device>& devices,
                                                          TimePoint now) {
    std::vector<std::pair<std::string, std::string>> facts;
    const auto add = [&](const char* label, const std::string& value) {
        if (!value.empty())
            facts.emplace_back(label, printable(value));
    };
    const auto addKnown = [&](const char* label, const auto& value, auto format) {
        add(label, value ? format(*value) : "");
    };
    const auto number = [](int value) { return std::to_string(value); };
    const auto fromNow = [&](Duration left) {
        return fmt::format("in about {} ({})", formatDuration(left), formatLocalTime(now + left));
    };
    const JobProgress& progress = job.progress;

    add("Job", fmt::format("{} ({})", toString(job.id), job.shownName()));
    add("State", std::string(nameOf(job.state)));
    add("Your note", job.note.value_or(""));
    add("Starred", job.starred ? "yes" : "");
    add("Waiting", job.waitingReason.value_or(""));
    addKnown("Fair share", job.fairShare,
             [](double factor) { return fmt::format("{:.2f}, where 1 goes first and 0 last", factor); });
    add("Warning", job.progress.warning.value_or(""));
    add("Cause", progress.cause.value_or(""));
    for (const std::string& line : progress.evidence)
        add("Evidence", line);
    add("Next step", progress.nextStep.value_or(""));
    if (isFinished(job.state) && progress.startedAt) {
        const auto [asked, used] = askedAndUsed(job);
        add("Asked for", asked);
        add("Used", used);
        add("Next time", join(job.suggestedOptions, " "));
    }
    add("Rerun as", job.rerunAs ? "job " + toString(*job.rerunAs) : "");
    addKnown("Exit status", progress.exitCode, number);
    addKnown("Signal", progress.signal, number);
    addKnown("GPU memory", progress.gpuMemoryReturned,
             [](bool returned) { return std::string(returned ? "freed when it ended" : "not freed when it ended"); });
    if (const auto& trained = job.training.progress)
        add("Progress", trained->text() + (trained->stepsPerSecond ? ", " + paceText(*trained->stepsPerSecond) : ""));
    add("Metrics", metricsText(job.training.metrics));
    for (const std::string& note : job.training.notes)
        add("Metrics note", note);
    add("Command", commandText(job.command, job.shell));
    add("To resume", commandText(job.resumeArguments, false));
    add("Directory", job.directory);
    add("Code", job.code.text());
    add("Runs in", job.frozenDirectory.value_or(""));
    add("Python", job.pythonEnvironment.value_or(""));
    add("Variables", join(job.variableNames, ", "));
    if (job.target != localTarget)
        add("Target", job.target + (job.onWorkers ? ", on every worker" : ""));
    add("Choice of", join(job.targets, ", "));
    add("Placement", job.placement.value_or(""));
    add("Its id there", job.idOnTarget.value_or(""));
    add(progress.nodes.size() > 1 ? "Nodes" : "Node", abbreviated(join(progress.nodes, ", "), 400));
    add("Owner", job.billing.owner.value_or(""));
    add("Account", job.billing.account.value_or(""));
    add("Partition", job.billing.partition.value_or(""));
    if (job.resources.tpus > 0)
        add("TPU chips", number(job.resources.tpus) + (job.simulated ? " (simulated)" : ""));
    else if (job.target == localTarget || job.resources.gpus > 0)
        add("GPUs", gpuText(job));
    add("Devices", deviceNumbers(progress.devices, devices));
    add("Requests", amountsText(job.resources.requests));
    add("Limits", amountsText(job.resources.limits));
    addKnown("Time limit", job.timeLimit, durationText);
    add("Stop signal", job.stopping.signal.value_or(""));
    addKnown("Time to save", job.stopping.grace, durationText);
    add("Background", job.stopping.waitsForBackground ? "awaited" : "");
    addKnown("Process", progress.pid, number);
    add("Submitted", formatLocalTime(job.submittedAt));
    addKnown("Started", progress.startedAt, formatLocalTime);
    addKnown("Finished", progress.finishedAt, formatLocalTime);
    addKnown("Run time", job.elapsed(now), elapsedText);
    if (const auto& usage = progress.usage) {
        addKnown("Peak GPU memory", usage->peakGpuMemoryBytes, formatBytes);
        addKnown("Peak memory", usage->peakMemoryBytes, formatBytes);
        addKnown("Mean CPUs", usage->meanCpus, [](double cpus) { return fmt::format("{:.1f}", cpus); });
        addKnown("Mean utilisation", usage->meanUtilizationPercent,
                 [](double mean) { return fmt::format("{:.0f} %", mean); });
        addKnown("GPU energy", usage->energyJoules, energyText);
        if (usage->observed > Duration() && job.elapsed(now) > usage->observed * 11 / 10 + std::chrono::seconds(5))
            add("Measured for", formatDuration(usage->observed));
    }
    addKnown("To share a card", job.suggestedGpuMemoryBytes,
             [](Bytes bytes) { return "--gpu-mem " + bytesText(bytes); });
    addKnown("Starts", job.timeToStart, fromNow);
    addKnown("Finishes", job.timeToFinish, fromNow);
    const int mostAttempts = job.retries + progress.preemptions + 1;
    add("Attempt", mostAttempts > 1 ? fmt::format("{} of {}", progress.attempt, mostAttempts) : "");
    add("Requeued", progress.preemptions > 0 ? counted(progress.preemptions, "time") + ", using up no retry" : "");
    // A job's only attempt is what the rest describes.
    if (progress.attempt > 1 && job.attempts) {
        for (const JobAttempt& attempt : *job.attempts)
            add(fmt::format("Attempt {}", attempt.number).c_str(), attemptText(attempt, devices));
    }
    add("Priority", job.priority != 0 ? number(job.priority) : "");
    add("Pre-emptible", job.preemptible ? "by a higher priority" : "");
    addKnown("Not before", job.beginsAt, formatLocalTime);
    add("Runs at once", job.maxParallel > 0 ? "at most " + number(job.maxParallel) : "");
    add("After", join(job.after, ", "));
    add("Sweep", job.sweep ? toString(*job.sweep) : "");
    add("Template", job.templateName.value_or(""));
    std::vector<std::string> parameters;
    for (const auto& [name, value] : job.parameters)
        parameters.push_back(fmt::format("{}={}", name, value));
    add("Parameters", join(parameters, ", "));
    add("Workload", job.workload > 0 && job.workload != defaultWorkload ? fmt::format("{:g}", job.workload) : "");
    add("Log", job.logPath);
    return facts;
}

} // namespace pitwall
