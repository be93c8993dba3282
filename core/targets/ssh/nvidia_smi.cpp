#include "core/targets/ssh/nvidia_smi.h"

#include "core/targets/cluster/slots.h"

namespace pitwall {
namespace {

// The names come last, as they may hold commas.
constexpr const char* script = R"sh(command -v nvidia-smi >/dev/null || exit 0
ask() { said=$(timeout 20 nvidia-smi --format=csv,noheader,nounits "$2") || { echo "nvidia-smi failed: $said" >&2; exit 1; }; echo "$said" | sed "s/^/$1,/"; }
ask card --query-gpu=uuid,index,utilization.gpu,memory.used,memory.total,temperature.gpu,power.draw,name
ask process --query-compute-apps=gpu_uuid,pid,used_memory,process_name
for pid in $(echo "$said" | cut -d, -f2); do echo "owner,,$pid,$(ps -o user= -p "$pid")"; done)sh";

/// A reading that the card does not give is "[N/A]" or "[Not Supported]".
std::optional<double> readingIn(const std::string& text) {
    const auto whole = parseInteger(text.substr(0, text.find('.')));
    return whole >= 0 && whole < gibibyte ? std::optional(std::strtod(text.c_str(), nullptr)) : std::nullopt;
}

std::optional<Bytes> bytesIn(const std::string& mebibytes) {
    const auto reading = readingIn(mebibytes);
    return reading ? std::optional(static_cast<Bytes>(*reading) * mebibyte) : std::nullopt;
}

} // namespace

std::vector<Device> askNvidiaSmi(Shell& shell) {
    std::vector<Device> devices;
    for (const std::string& line : linesOf(shell.output(script))) {
        auto fields = split(line, ',');
        for (std::string& field : fields)
            field = printable(trimmed(field));
        if (fields.size() < 4)
            continue;
        const std::string& id = fields[1];
        const int number = static_cast<int>(readingIn(fields[2]).value_or(0));
        if (fields[0] == "card" && fields.size() > 8) {
            devices.push_back({.id = id,
                               .index = number,
                               .vendor = Vendor::Nvidia,
                               .name = fields[8],
                               .readings = {.utilizationPercent = readingIn(fields[3]),
                                            .memoryUsedBytes = bytesIn(fields[4]),
                                            .memoryTotalBytes = bytesIn(fields[5]),
                                            .temperatureCelsius = readingIn(fields[6]),
                                            .powerWatts = readingIn(fields[7]),
                                            .processes = std::vector<DeviceProcess>()},
                               .sampledAt = wallClock()});
        }
        for (Device& device : devices) {
            if (fields[0] == "process" && fields.size() > 4 && device.id == id)
                device.readings.processes->push_back({.pid = number,
                                                      .name = fields.back().substr(fields.back().rfind('/') + 1),
                                                      .memoryBytes = bytesIn(fields[3])});
            for (DeviceProcess& process : *device.readings.processes) {
                if (fields[0] == "owner" && process.pid == number && !fields[3].empty())
                    process.owner = fields[3];
            }
        }
    }
    return devices;
}

} // namespace pitwall
