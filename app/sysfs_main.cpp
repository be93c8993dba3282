#include "core/devices/amd/amd_reader.h"
#include "core/devices/helper_gpus.h"
#include "core/devices/intel/intel_reader.h"
#include "core/devices/sysfs/live_files.h"
#include "core/devices/tpu/chip_discovery.h"
#include "core/system/identity.h"

#include <unistd.h>

using namespace pitwall;

// Reads the devices of the vendor that its first argument names.
int main(int argc, char** argv) {
    const auto vendor = enumNamed<Vendor>(argc > 1 ? argv[1] : "");
    if (!vendor)
        return 2;
    LiveFiles files(ownEnvironment());
    AmdReader amd;
    IntelReader intel;
    const auto read = [&] {
        if (vendor == Vendor::Google)
            return DeviceSample{.cards = idleChips(findChips(files))};
        if (vendor == Vendor::Intel)
            return intel.sample(files, steadyClock());
        DeviceSample sample = amd.sample(files, steadyClock());
        amd.completeProcesses(sample, files, steadyClock());
        return sample;
    };
    const auto takeSample = [&] { return files.outlastingHangs(read); };
    ProviderReport report{*vendor};
    if (argv[argc - 1] == reportFlag) {
        files.recordInto(report.record);
        report.sample = sampleForReport(takeSample);
        printReport(report);
    } else {
        serveSamples(takeSample);
    }
    // A thread may still be waiting for a file.
    _exit(0);
}
