#include "core/queue/configuration.h"

#include "core/base/field_reader.h"
#include "core/base/json.h"

#include <algorithm>

namespace pitwall {
namespace {

/// Settings hold UUIDs, since a card's number can change at a reboot.
std::vector<std::string> idsOf(const std::vector<std::string>& names, const std::vector<Device>& devices,
                               std::string_view field) {
    std::vector<std::string> ids;
    for (const std::string& name : names) {
        const std::size_t before = ids.size();
        for (const Device& device : devices) {
            if (device.answersTo(trimmed(name)))
                ids.push_back(device.id);
        }
        if (ids.size() == before)
            refuseField(field,
                        fmt::format("there is no device '{}'; 'pitwall devices' lists them", abbreviated(name, 60)));
    }
    return ids;
}

void updateIgnored(std::vector<IgnoredProcess>& ignored, const ConfigureRequest& request,
                   const std::vector<Device>& devices) {
    std::vector<IgnoredProcess> present;
    for (const Device& device : devices) {
        for (const DeviceProcess& process : device.readings.knownProcesses())
            present.push_back({process.pid, process.startTicks});
    }
    for (const int pid : request.ignore) {
        const auto process = std::ranges::find(present, pid, &IgnoredProcess::pid);
        if (process == present.end())
            refuseField("", fmt::format("no process with pid {} is using a device", pid));
        std::erase_if(ignored, [&](const IgnoredProcess& old) {
            return old == *process || std::ranges::count(present, old) == 0;
        });
        ignored.push_back(*process);
    }
    std::erase_if(ignored,
                  [&](const IgnoredProcess& process) { return std::ranges::count(request.heed, process.pid) > 0; });
}

std::vector<int> parseXids(std::string_view text) {
    constexpr int highestXid = 999;
    if (text == "none")
        return {};
    std::vector<int> xids;
    for (const std::string& part : split(text, ','))
        readCount(xids.emplace_back(), part, "application_xids", 1, highestXid);
    return xids;
}

void updateWatching(Settings& settings, const ConfigureRequest& request) {
    constexpr std::size_t longestCommand = 16 * kibibyte;
    const Settings usual;
    settings.recordAlways = request.recordAlways.value_or(settings.recordAlways);
    if (request.notify) {
        const auto notify = enumNamed<Notify>(*request.notify);
        if (!notify)
            refuseField("notify", fmt::format("'{}' is not all, problems or none", abbreviated(*request.notify, 40)));
        settings.notify = *notify;
    }
    if (const FieldText& command = request.eventCommand;
        command && (command->size() > longestCommand || command->find('\0') != std::string::npos))
        refuseField("on_event", "the command is longer than 16 KiB or holds a NUL byte");
    readText(settings.eventCommand, request.eventCommand);
    if (const FieldText& xids = request.applicationXids)
        settings.applicationXids = trimmed(*xids).empty() ? usual.applicationXids : parseXids(trimmed(*xids));
    if (const FieldText& wait = request.stallAfter) {
        std::optional<Duration> duration;
        readOptional(duration, wait, "stall_after", parseDuration);
        settings.stallAfter = trimmed(*wait).empty() ? usual.stallAfter : duration.value_or(Duration());
    }
}

} // namespace

Settings reconfigured(Settings settings, const ConfigureRequest& request, const std::vector<Device>& devices) {
    const auto unlessAll = [](const FieldText& text) { return text == "all" ? FieldText("") : text; };
    if (const FieldText pool = unlessAll(request.gpuPool)) {
        settings.gpuPool.reset();
        if (!pool->empty())
            settings.gpuPool =
                *pool == "none" ? std::vector<std::string>() : idsOf(split(*pool, ','), devices, "gpu_pool");
    }
    readOptional(settings.cpus, unlessAll(request.cpus), "cpus", parseCpus);
    readOptional(settings.memoryBytes, unlessAll(request.memory), "memory", parseBytes);
    if (settings.cpus > maxCpus)
        refuseField("cpus", fmt::format("the limit is {:.0f} CPUs", maxCpus));

    settings.hostDrained = request.hostDrained.value_or(settings.hostDrained);
    for (const std::string& id : idsOf(request.drain, devices, "")) {
        std::erase(settings.drainedDevices, id);
        settings.drainedDevices.push_back(id);
    }
    for (const std::string& id : idsOf(request.resume, devices, ""))
        std::erase(settings.drainedDevices, id);
    updateIgnored(settings.ignoredProcesses, request, devices);
    updateWatching(settings, request);
    readOptional(settings.keepJobs, request.keepJobs == "forever" ? "" : request.keepJobs, "keep_jobs", parseDuration);
    // "30" is thirty seconds, and would delete at once what its user meant to keep for a month.
    if (settings.keepJobs && settings.keepJobs < std::chrono::hours(1))
        refuseField("keep_jobs", "it must be at least 1h; write days as 30d");
    return settings;
}

Settings retargeted(Settings settings, const TargetRequest& request, const std::vector<Device>& devices,
                    const std::vector<JobId>& handedOver) {
    constexpr std::size_t mostTargets = 64;
    const auto old = std::ranges::find(settings.targets, request.name, &Target::name);
    if (old != settings.targets.end() && request.target == *old)
        return settings;
    if (old != settings.targets.end() && request.target && !request.force)
        refuseField("name", fmt::format("there is already a target '{}'", request.name));
    // Its jobs would be looked for in the wrong place, and those still unanswered would be queued twice.
    const auto placeOf = [](const Target& target) {
        return std::tuple(target.kind, target.address(), target.defaults.nameSpace, target.installs, target.hostName);
    };
    if (!handedOver.empty() && (request.target ? placeOf(*request.target) != placeOf(*old) : !request.force))
        throw ErrorException(failure(fmt::format("{} has {}, such as job {}. Kill {} or wait{}.", request.name,
                                                 counted(std::ssize(handedOver), "unfinished job"),
                                                 toString(handedOver.front()), handedOver.size() == 1 ? "it" : "them",
                                                 request.target ? "" : ", or remove it by force")));
    for (const Device& device : devices) {
        if (device.node && device.target == request.name && !device.jobs.empty())
            throw ErrorException(failure(fmt::format("Job {} runs on {}. Kill it or let it finish first.",
                                                     toString(device.jobs.front()), device.label())));
    }
    std::erase_if(settings.targets, [&](const Target& target) { return target.name == request.name; });
    if (request.target)
        validate(settings.targets.emplace_back(*request.target)).orThrow();
    if (settings.targets.size() > mostTargets)
        throw ErrorException(failure(fmt::format("The limit is {} targets", mostTargets)));
    return settings;
}

void changeTemplate(Store& store, const TemplateRequest& request) {
    const std::string& name = request.name;
    if (name.empty() || name.size() > maxNameBytes || trimmed(printable(name)) != name)
        refuseField("template", fmt::format("a template's name is one line of text, of up to {} bytes", maxNameBytes));
    if (!request.spec) {
        store.removeTemplate(name);
        return;
    }
    JobSpec spec = *request.spec;
    validate(spec).orThrow();
    spec.templateName = name;
    spec.after.clear();
    spec.held = false;
    store.saveTemplate(name, spec);
}

} // namespace pitwall
