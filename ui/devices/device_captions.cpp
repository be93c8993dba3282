#include "ui/devices/device_captions.h"

#include "core/display/job_notes.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

namespace pitwall {

Caption healthCaption(const Device& device) {
    if (device.health == Health::Unknown && device.node && !device.node->isReady() &&
        device.sampledAt > wallClock() - std::chrono::minutes(2))
        return {QObject::tr("Not ready"), colors().muted};
    if (device.unread)
        return {QObject::tr("No reading"), colors().muted};
    if (device.health == Health::Unknown) {
        return {device.sampledAt
                    ? QObject::tr("Last read %1 ago").arg(toQt(formatDuration(wallClock() - *device.sampledAt)))
                    : QObject::tr("Unknown"),
                colors().warning};
    }
    if (device.health != Health::Healthy)
        return {device.health == Health::Faulty ? QObject::tr("Faulty") : QObject::tr("Degraded"),
                colorOf(device.health)};
    if (device.drained)
        return {QObject::tr("Drained"), colors().warning};
    return device.simulated ? Caption{QObject::tr("Simulated"), colors().warning}
                            : Caption{QObject::tr("Healthy"), colors().good};
}

Caption userCaption(const Device& device, const Session& session) {
    QStringList names;
    QColor color = colors().muted;
    for (const JobId id : device.jobs) {
        const Job* job = session.job(id);
        if (job && job->own && names.isEmpty())
            color = colorOf(*job);
        names.append(!job ? QObject::tr("job %1").arg(toQt(toString(id)))
                          : toQt(job->shownName() + (job->own ? "" : " (" + job->billing.owner.value_or("") + ')')));
    }
    if (!names.isEmpty())
        return {names.join(", "), color};
    for (const DeviceProcess& process : device.readings.knownProcesses()) {
        if (process.isForeign() && !process.ignored)
            return {toQt(process.summary()), color};
    }
    if (device.quarantined)
        return {"It " + toQt(device.healthReason.value_or("")), colors().bad};
    if (device.unavailableReason)
        return {"It " + toQt(*device.unavailableReason), color};
    if (device.health == Health::Unknown && !device.schedulable)
        return {{}, color};
    // The API does not say who else uses a node.
    return {device.node ? QObject::tr("No Pitwall job") : QObject::tr("Free"), colors().good};
}

QString trainingCaption(const Device& device, const Session& session) {
    for (const JobId id : device.jobs) {
        if (const Job* job = session.job(id); job && job->trains())
            return toQt(trainingText(*job, true));
    }
    return {};
}

QString deviceTooltip(const Device* device, const Session& session) {
    return plainTooltip(device ? toQt(device->label()) + '\n' + deviceDescription(*device, session) : QString());
}

QString deviceDescription(const Device& device, const Session& session) {
    const Readings& readings = device.readings;
    QStringList lines{toQt(device.name), toQt(device.id),
                      healthCaption(device).text + " · " + userCaption(device, session).text};
    if (const QString training = trainingCaption(device, session); !training.isEmpty())
        lines.append(training);
    if (device.node)
        lines.append(asSentence(toQt(device.node->stateText())));
    else
        lines.append(QObject::tr("Utilisation %1, memory %2")
                         .arg(toQt(readings.utilizationText()), toQt(readings.memoryText())));
    if (device.activity)
        lines.append(asSentence(toQt(activityText(*device.activity))));
    if (device.isGpu())
        lines.append(
            QObject::tr("Temperature %1, power %2").arg(toQt(readings.temperatureText()), toQt(readings.powerText())));
    if (device.source && device.sampledAt)
        lines.append(QObject::tr("Read %1 ago, from %2")
                         .arg(toQt(formatDuration(wallClock() - *device.sampledAt)), toQt(titleOf(*device.source))));
    if (device.healthReason)
        lines.append(toQt("It " + *device.healthReason + ". " + device.nextStep.value_or("")));
    for (const DeviceProcess& process : readings.knownProcesses()) {
        if (!device.simulated)
            lines.append(toQt(process.summary() + (process.job       ? ", job " + toString(*process.job)
                                                   : process.ignored ? ", ignored"
                                                                     : "")));
    }
    return lines.join('\n');
}

} // namespace pitwall
