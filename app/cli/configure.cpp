#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/protocol/machine_messages.h"

#include <climits>

namespace pitwall::cli {
namespace {

class ConfigCommand : public Command {
    std::vector<Option> options() override {
        return {{"--gpus", &m_request.gpuPool, "LIST", "The GPUs that jobs may get: numbers or UUIDs, all, or none"},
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
                jsonFlag(m_json)};
    }

    int run() override {
        if (m_record && m_record != "always" && m_record != "busy")
            refuseField("record", fmt::format("'{}' is not always or busy", abbreviated(*m_record, 40)));
        if (m_record)
            m_request.recordAlways = m_record == "always";
        const Settings settings = client().call(m_request).orThrow();
        if (m_json) {
            print(displayJson(settings));
            return exitSuccess;
        }
        const auto devices = client().call(MachineRequest{}).orThrow().devices;
        const auto listed = [&](const std::vector<std::string>& ids) {
            return ids.empty() ? "none" : deviceNumbers(ids, devices);
        };
        printTable({{"GPUs", settings.gpuPool ? listed(*settings.gpuPool) : "all"},
                    {"CPUs", settings.cpus ? fmt::format("{:g}", *settings.cpus) : "all"},
                    {"Memory", settings.memoryBytes ? formatBytes(*settings.memoryBytes) : "all"},
                    {"Drained", settings.hostDrained ? "the whole machine" : listed(settings.drainedDevices)},
                    {"Keep jobs", settings.keepJobs ? durationText(*settings.keepJobs) : "forever"},
                    {"Record", settings.recordAlways ? "always" : "busy"},
                    {"Notify", std::string(nameOf(settings.notify))},
                    {"On event", settings.eventCommand.value_or("nothing")},
                    {"Stall after", durationText(settings.stallAfter)},
                    {"Application Xids", settings.applicationXidsText()}});
        return exitSuccess;
    }

    FieldText m_record;
    ConfigureRequest m_request;
    bool m_json = false;
};

/// drain and resume.
class DrainCommand : public Command {
public:
    explicit DrainCommand(bool drain) : m_drain(drain) {}

private:
    std::vector<Option> options() override {
        return {{"GPU", m_drain ? &m_request.drain : &m_request.resume, "",
                 "Numbers or UUIDs (default: the machine as a whole)"}};
    }

    int run() override {
        if (m_request.drain.empty() && m_request.resume.empty())
            m_request.hostDrained = m_drain;
        const Settings settings = client().call(m_request).orThrow();
        if (!m_drain && (settings.hostDrained || !settings.drainedDevices.empty()))
            note("something is still drained; 'pitwall config' shows what");
        return exitSuccess;
    }

    bool m_drain;
    ConfigureRequest m_request;
};

class IgnoreCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("PID", &m_pids, "Processes that are using a GPU"),
                {"--undo", &m_undo, "", "Let them block their cards again"}};
    }

    int run() override {
        ConfigureRequest request;
        for (const std::string& pid : m_pids)
            readCount((m_undo ? request.heed : request.ignore).emplace_back(), pid, "", 1, INT_MAX);
        client().call(request).orThrow();
        return exitSuccess;
    }

    std::vector<std::string> m_pids;
    bool m_undo = false;
};

} // namespace

CommandPointer configCommand() {
    return std::make_unique<ConfigCommand>();
}

CommandPointer drainCommand(bool drain) {
    return std::make_unique<DrainCommand>(drain);
}

CommandPointer ignoreCommand() {
    return std::make_unique<IgnoreCommand>();
}

} // namespace pitwall::cli
