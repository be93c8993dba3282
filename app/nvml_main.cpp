#include "core/devices/nvml/nvml_reader.h"
#include "core/system/frame.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <unistd.h>

using namespace pitwall;

// Answers each line from the engine with a sample of the driver.
int main() {
    NvmlReader driver;
    FrameReader requests;
    while (requests.read(channelDescriptor) && sendAll(channelDescriptor, frameText(driver.sample()))) {
    }
    // The driver's exit handlers can hang, and there is nothing to save.
    _exit(0);
}
