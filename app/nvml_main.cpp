#include "core/devices/helper_gpus.h"
#include "core/devices/nvml/nvml_reader.h"

#include <unistd.h>

using namespace pitwall;

int main(int argc, char** argv) {
    // It outlives the driver, whose last call is recorded too.
    ProviderReport report{Vendor::Nvidia};
    NvmlReader driver;
    const auto takeSample = [&] { return driver.sample(); };
    if (argv[argc - 1] == reportFlag) {
        driver.recordInto(report.calls);
        report.sample = sampleForReport(takeSample);
        printReport(report);
    } else {
        serveSamples(takeSample);
    }
    driver.close();
    // The driver's exit handlers can hang, and there is nothing to save.
    _exit(0);
}
