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

void updateList(std::vector<std::string>& list, const std::vector<std::string>& added,
                const std::vector<std::string>& removed) {
    for (const std::string& item : added) {
        std::erase(list, item);
        list.push_back(item);
    }
    for (const std::string& item : removed)
        std::erase(list, item);
}

/// A path, as nvidia-smi shows one, stands for its last part.
std::vector<std::string> programNames(std::vector<std::string> names) {
    constexpr std::size_t longestName = 255;
    for (std::string& name : names) {
        name = std::string(trimmed(name.substr(name.rfind('/') + 1)));
        if (name.empty() || name.size() > longestName || name != printable(name))
            refuseField("ignored_programs", fmt::format("'{}' is not a program's name", abbreviated(name, 40)));
    }
    return names;
}

void updateOverrides(Settings& settings, const ConfigureRequest& request, const std::vector<Device>& devices) {
    constexpr std::size_t mostPrograms = 1000;
    updateIgnored(settings.ignoredProcesses, request, devices);
    if (request.ignorePrograms.size() + settings.ignoredPrograms.size() > mostPrograms)
        refuseField("ignored_programs", fmt::format("the limit is {} programs", mostPrograms));
    updateList(settings.ignoredPrograms, programNames(request.ignorePrograms), programNames(request.heedPrograms));
    updateList(settings.ignoredMemory, idsOf(request.ignoreMemory, devices, ""),
               idsOf(request.heedMemory, devices, ""));
    if (request.releaseDriver > std::chrono::days(1))
        refuseField("for", "the longest is 1d");
    if (const auto length = request.releaseDriver)
        settings.driverReleasedUntil = length > Duration() ? std::optional(wallClock() + *length) : std::nullopt;
}

bool lacksNvidiaDriver(const DeviceSamples& samples) {
    return std::ranges::any_of(samples, [](const DeviceSample& sample) {
        return sample.driver.vendor == Vendor::Nvidia && sample.driver.state == DriverState::Absent;
    });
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
    readText(settings.prometheusFile, request.prometheusFile);
    if (const auto& file = settings.prometheusFile;
        file && (!file->starts_with('/') || !file->ends_with(".prom") || *file != printable(*file)))
        refuseField("prometheus_file", "it must be a full path that ends in .prom, as node_exporter reads no other");
    if (const FieldText& xids = request.applicationXids)
        settings.applicationXids = trimmed(*xids).empty() ? usual.applicationXids : parseXids(trimmed(*xids));
    if (const FieldText& wait = request.stallAfter) {
        std::optional<Duration> duration;
        readOptional(duration, wait, "stall_after", parseDuration);
        settings.stallAfter = trimmed(*wait).empty() ? usual.stallAfter : duration.value_or(Duration());
    }
}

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
    updateList(settings.drainedDevices, idsOf(request.drain, devices, ""), idsOf(request.resume, devices, ""));
    updateOverrides(settings, request, devices);
    updateWatching(settings, request);
    Reclaiming& reclaiming = settings.reclaiming;
    readOptional(reclaiming.after, request.reclaimAfter == "never" ? "" : request.reclaimAfter, "reclaim_after",
                 parseDuration);
    if (reclaiming.after == Duration())
        reclaiming.after.reset();
    reclaiming.requeues = request.reclaimRequeues.value_or(reclaiming.requeues);
    reclaiming.whenNeeded = request.reclaimWhenNeeded.value_or(reclaiming.whenNeeded);
    readOptional(settings.keepJobs, request.keepJobs == "forever" ? "" : request.keepJobs, "keep_jobs", parseDuration);
    // "30" is thirty seconds, and would delete at once what its user meant to keep for a month.
    if (settings.keepJobs && settings.keepJobs < std::chrono::hours(1))
        refuseField("keep_jobs", "it must be at least 1h; write days as 30d");
    return settings;
}

/// Where its jobs are looked for. Were that to change, those still unanswered would be queued twice.
auto placeOf(const Target& target) {
    return std::tuple(target.kind, target.address(), target.defaults.nameSpace, target.installs, target.hostName,
                      target.defaults.clusters);
}

} // namespace

void Configuration::set(Settings settings) {
    // The next engine could not tell that there is nothing to let go of, and would keep jobs waiting.
    if (lacksNvidiaDriver(m_monitor.samples()))
        settings.driverReleasedUntil.reset();
    m_store.transaction([&] { m_store.saveSettings(settings); });
    m_settings = std::move(settings);
    m_backends.setTargets(m_settings.targets);
    m_monitor.releaseDrivers(m_settings.driverReleasedUntil);
    m_monitor.reassess();
}

void Configuration::change(const ConfigureRequest& request) {
    set(reconfigured(m_settings, request, m_queue.devices()));
}

void Configuration::change(const TargetRequest& request) {
    constexpr std::size_t mostTargets = 64;
    const auto found = std::ranges::find(m_settings.targets, request.name, &Target::name);
    const Target* old = found == m_settings.targets.end() ? nullptr : &*found;
    if (old && request.target == *old)
        return;
    if (old && request.target && !request.force)
        refuseField("name", fmt::format("there is already a target '{}'", request.name));
    const std::vector<JobId> doomed = vacate(request, old);

    Settings settings = m_settings;
    std::erase_if(settings.targets, [&](const Target& target) { return target.name == request.name; });
    if (request.target)
        validate(settings.targets.emplace_back(*request.target)).orThrow();
    if (settings.targets.size() > mostTargets)
        throw ErrorException(failure(fmt::format("The limit is {} targets", mostTargets)));

    m_queue.killAndSave(doomed);
    set(std::move(settings));
}

std::vector<JobId> Configuration::vacate(const TargetRequest& request, const Target* old) const {
    std::vector<JobId> its;
    for (const auto& [id, job] : m_journal.liveJobs()) {
        const bool mayGoThere = job.terms()->placeOn(request.name) != nullptr;
        if (!old || isFinished(job.state) || (job.batch->spec.targetName() != request.name && !mayGoThere))
            continue;
        if (job.batch->ownQueue || mayGoThere) {
            its.push_back(id);
        } else if (const auto& devices = job.detail().progress.devices; isActive(job.state) && !devices.empty()) {
            throw ErrorException(failure(fmt::format("Job {} runs on {}. Kill it or let it finish first.", toString(id),
                                                     devices.front().substr(devices.front().rfind('/') + 1))));
        }
    }
    if (!its.empty() && (request.target ? placeOf(*request.target) != placeOf(*old) : !request.force))
        throw ErrorException(failure(fmt::format(
            "{} has {}, such as job {}. Kill {} or wait{}.", request.name, counted(std::ssize(its), "unfinished job"),
            toString(its.front()), its.size() == 1 ? "it" : "them", request.target ? "" : ", or remove it by force")));
    // Those that the target does not have yet must not go to the next one of that name.
    std::erase_if(its, [&](JobId id) {
        const JobRecord& job = *m_journal.live(id);
        const bool hasAnotherPlace = std::ranges::any_of(job.terms()->places, [&](const Place& place) {
            return place.target != request.name &&
                   (!place.ownQueue || std::ranges::count(m_settings.targets, place.target, &Target::name) > 0);
        });
        return request.target || job.detail().handover || hasAnotherPlace;
    });
    return its;
}

} // namespace pitwall
