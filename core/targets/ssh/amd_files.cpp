#include "core/targets/ssh/amd_files.h"

#include "core/devices/amd/amd_reader.h"

namespace pitwall {
namespace {

// It prints each line after its file's path and a NUL, and leaves the sensors of a sleeping card alone.
constexpr const char* copyingScript = R"sh(cd "${PITWALL_SYSTEM_ROOT:-/}" || exit 0
copy() { timeout 5 grep -HIsZ '' "$@"; }
k=sys/class/kfd/kfd
copy sys/class/drm/card*/device/uevent $k/topology/nodes/*/properties $k/topology/nodes/*/gpu_id \
  $k/topology/nodes/*/mem_banks/0/properties $k/proc/*/vram_* $k/proc/*/queues/*/gpuid
[ ! -d $k/proc ] || printf '%s/proc/-\0\n' $k
for file in $(grep -lsx DRIVER=amdgpu sys/bus/pci/devices/*/uevent); do
  d=${file%/uevent}
  copy $d/power/runtime_status $d/product_name $d/revision
  grep -qs ^suspend $d/power/runtime_status || copy $d/unique_id $d/gpu_busy_percent $d/mem_info_* $d/ras/*_err_count \
    $d/hwmon/*/temp* $d/hwmon/*/power1_* $d/hwmon/*/freq*_input
done
exit 0)sh";

} // namespace

std::vector<Device> askAmdFiles(Shell& shell) {
    FileRecord record;
    for (const std::string& line : split(shell.output(copyingScript), '\n')) {
        if (const auto end = line.find('\0'); end != std::string::npos)
            record.files['/' + line.substr(0, end)] += line.substr(end + 1) + '\n';
    }
    RecordedFiles files(std::move(record));
    DeviceSample sample = AmdReader().sample(files, steadyClock());
    std::vector<Device> devices;
    devices.reserve(sample.cards.size());
    for (SampledDevice& card : sample.cards)
        devices.push_back(std::move(card.device));
    return devices;
}

} // namespace pitwall
