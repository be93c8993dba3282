#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

/// Which of its two words an option was given, if any.
std::optional<bool> isFirstOf(const FieldText& given, const char* field, const char* first, const char* second) {
    if (given && given != first && given != second)
        refuseField(field, fmt::format("'{}' is not {} or {}", abbreviated(*given, 40), first, second));
    return given ? std::optional(given == first) : std::nullopt;
}

std::string reclaimingText(const Reclaiming& reclaiming) {
    return reclaiming.after
               ? fmt::format("{} after {}{}", reclaiming.requeues ? "requeue" : "end", durationText(*reclaiming.after),
                             reclaiming.whenNeeded ? ", when its cards are needed" : "")
               : "never";
}

class ConfigCommand : public Command {
    std::vector<Option> options() override {
        return {
            {"--gpus", &m_request.gpuPool, "LIST", "The GPUs that jobs may get: numbers or UUIDs, all, or none"},
            {"--cpus", &m_request.cpus, "N", "The CPUs that jobs may reserve, or all"},
            {"--memory", &m_request.memory, "SIZE", "The memory that jobs may reserve, or all"},
            {"--keep-jobs", &m_request.keepJobs, "DURATION",
             "Delete finished jobs and their logs after this long, or forever"},
            {"--record", &m_record, "WHEN", "Keep the history always, or only while busy (the default)"},
            {"--notify", &m_request.notify, "WHAT", "Desktop notifications: all, problems or none"},
            {"--on-event", &m_request.eventCommand, "COMMAND",
             "A shell command that gets each event as JSON; '' removes it"},
            {"--stall-after", &m_request.stallAfter, "DURATION",
             "Warn of a hang or an idle GPU after this long; 0 is never"},
            {"--application-xids", &m_request.applicationXids, "LIST",
             "The Xids that do not quarantine a GPU; '' for the default"},
            {"--prometheus-file", &m_request.prometheusFile, "FILE",
             "A .prom file to keep fresh for node_exporter; '' removes it"},
            {"--reclaim-after", &m_request.reclaimAfter, "DURATION",
             "Stop your jobs that are idle, hung or NaN for this long, or never (the default)"},
            {"--reclaim-by", &m_reclaimBy, "HOW", "Such a job is to end (the default) or requeue"},
            {"--reclaim-when", &m_reclaimWhen, "WHEN", "Do that always (the default), or when its cards are needed"},
            jsonFlag(m_json)};
    }

    int run() override {
        m_request.recordAlways = isFirstOf(m_record, "record", "always", "busy");
        m_request.reclaimRequeues = isFirstOf(m_reclaimBy, "reclaim_by", "requeue", "end");
        m_request.reclaimWhenNeeded = isFirstOf(m_reclaimWhen, "reclaim_when", "needed", "always");
        if (FieldText& file = m_request.prometheusFile; file > "")
            file = absolutePath(*file, currentDirectory());
        if (m_request.prometheusFile || m_request.reclaimAfter || m_reclaimBy || m_reclaimWhen)
            requireCurrentEngine(client());
        const Settings settings = client().call(m_request).orThrow();
        if (m_json) {
            print(displayJson(settings));
            return exitSuccess;
        }
        const auto devices = client().call(MachineRequest{}).orThrow().devices;
        const auto listed = [&](const std::vector<std::string>& ids) {
            return ids.empty() ? "none" : deviceNumbers(ids, devices);
        };
        printTable(
            {{"GPUs", settings.gpuPool ? listed(*settings.gpuPool) : "all"},
             {"CPUs", settings.cpus ? fmt::format("{:g}", *settings.cpus) : "all"},
             {"Memory", settings.memoryBytes ? formatBytes(*settings.memoryBytes) : "all"},
             {"Drained", settings.hostDrained ? "the whole machine" : listed(settings.drainedDevices)},
             {"Ignored programs", settings.ignoredPrograms.empty() ? "none" : join(settings.ignoredPrograms, ", ")},
             {"Memory ignored on", listed(settings.ignoredMemory)},
             {"Keep jobs", settings.keepJobs ? durationText(*settings.keepJobs) : "forever"},
             {"Record", settings.recordAlways ? "always" : "busy"},
             {"Notify", std::string(nameOf(settings.notify))},
             {"On event", settings.eventCommand.value_or("nothing")},
             {"Stall after", durationText(settings.stallAfter)},
             {"Reclaim", reclaimingText(settings.reclaiming)},
             {"Application Xids", settings.applicationXidsText()},
             {"Prometheus file", settings.prometheusFile.value_or("none")}});
        return exitSuccess;
    }

    FieldText m_record;
    FieldText m_reclaimBy;
    FieldText m_reclaimWhen;
    ConfigureRequest m_request;
    bool m_json = false;
};

const Listed<ConfigCommand> configCommand{200, "config",
                                          "Show or set what jobs may use, and how the machine is watched"};

} // namespace
} // namespace pitwall::cli
