#include "core/targets/local/device_release.h"

#include "core/monitor/inventory.h"
#include "core/system/identity.h"

namespace pitwall {
namespace {

// The driver frees a dead process's memory in the background, which takes a moment for tens of gigabytes.
constexpr Duration memoryPatience = std::chrono::seconds(5);
constexpr Duration memoryCheckInterval(200);
constexpr Bytes memorySlack = 256 * mebibyte;

} // namespace

void DeviceRelease::afterExit(const JobRecord& job, const AttemptRecord& record, Released done) {
    const Resources& resources = job.batch->spec.resources;
    const bool couldHoldDevices = !record.startError && job.detail().run->bootId == bootId();
    if (couldHoldDevices && resources.gpus > 0)
        awaitMemory(job, steadyClock() + memoryPatience, std::move(done));
    else if (couldHoldDevices && resources.tpus > 0)
        m_monitor.afterFreshSample([done = std::move(done)] { done(std::nullopt); });
    else
        done(std::nullopt);
}

void DeviceRelease::awaitMemory(const JobRecord& job, Duration deadline, Released done) {
    // The record stays where it is until the attempt has ended, which is only after `done`.
    m_monitor.afterFreshSample([=, this, &job] {
        const auto returned = memoryHasReturned(job);
        if (returned != false || steadyClock() >= deadline) {
            m_pauses.erase(job.id);
            return done(returned);
        }
        m_sink.progressed(job.id, JobState::Stopping);
        m_pauses.try_emplace(job.id, m_loop).first->second.start(memoryCheckInterval, [=, this, &job] {
            awaitMemory(job, deadline, done);
        });
    });
}

std::optional<bool> DeviceRelease::memoryHasReturned(const JobRecord& job) const {
    std::size_t returned = 0;
    for (const auto& [id, baseline] : job.detail().run->memoryBaseline) {
        const Device* device = m_monitor.find(id);
        const auto memory = device ? memoryNotOthers(*device, job.id) : std::nullopt;
        if (memory > baseline + memorySlack)
            return false;
        returned += memory ? 1 : 0;
    }
    return returned == job.detail().progress.devices.size() ? std::optional(true) : std::nullopt;
}

} // namespace pitwall
