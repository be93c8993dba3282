#include "core/devices/hardware_report.h"

#include "core/devices/helper_gpus.h"
#include "core/system/spawn.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <thread>
#include <unistd.h>

namespace pitwall {
namespace {

ProviderReport reportOf(Vendor vendor, const Environment& environment) {
    auto command = helperCommand(vendor);
    command.emplace_back(reportFlag);
    // A driver's library may write to standard error.
    const Fd nowhere = openFile("/dev/null", O_WRONLY);
    const auto output = runToEnd(
        {.program = command.front(), .arguments = command, .environment = environment, .errors = nowhere.get()},
        std::chrono::seconds(60));
    if (!output)
        return {vendor, "Its helper program could not be started."};
    return decode<ProviderReport>(output->text).valueOr({vendor, "Its helper program hung or crashed."});
}

} // namespace

Status writeHardwareReport(const std::string& path, const StatePaths& paths) {
    utsname system{};
    uname(&system);
    HardwareReport report{.pitwallVersion = PITWALL_VERSION,
                          .system = fmt::format("{} {}", +system.release, +system.machine)};
    for (std::size_t vendor = 0; vendor < enumNames(Vendor{}).size(); ++vendor)
        report.providers.push_back(reportOf(static_cast<Vendor>(vendor), paths.serviceEnvironment()));
    return writeAtomically(path, displayJson(report) + '\n');
}

DeviceSample sampleForReport(const std::function<DeviceSample()>& takeSample) {
    if (!takeSample().cards.empty())
        std::this_thread::sleep_for(std::chrono::seconds(1));
    DeviceSample sample = takeSample();
    for (SampledDevice& card : sample.cards) {
        if (!card.device.readings.processes)
            continue;
        for (DeviceProcess& process : *card.device.readings.processes)
            process.owner.reset();
    }
    return sample;
}

void printReport(const ProviderReport& report) {
    writeAll(STDOUT_FILENO, encode(report));
}

} // namespace pitwall
