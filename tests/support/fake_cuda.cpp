// A stand-in for libcuda.so.1, with just enough for the hardware check's job to be rehearsed without a GPU.
// The made-up cards' UUIDs are FAKE_UUID_STEM followed by two digits of their index.

#include "tests/support/fake_driver_state.h"

#include <algorithm>
#include <cstring>

namespace {

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

std::string visibleUuid() {
    // With FAKE_CUDA_CARD the job lands on a card other than its own, which the check must notice.
    const std::string card =
        variable("FAKE_CUDA_CARD").empty() ? variable("CUDA_VISIBLE_DEVICES") : variable("FAKE_CUDA_CARD");
    return variable("FAKE_UUID_STEM") + '0' + card;
}

unsigned writtenByKernel = 0;

} // namespace

extern "C" {

int cuInit(unsigned) {
    return 0;
}
int cuDeviceGetCount(int* count) {
    *count = variable("CUDA_VISIBLE_DEVICES").empty() ? 0 : 1;
    return 0;
}
int cuDeviceGet(int*, int) {
    return 0;
}
int cuDeviceGetUuid_v2(unsigned char* bytes, int) {
    std::string digits = visibleUuid().substr(4);
    std::erase(digits, '-');
    for (std::size_t index = 0; index < 16; ++index)
        bytes[index] = static_cast<unsigned char>(std::stoi(digits.substr(2 * index, 2), nullptr, 16));
    return 0;
}
int cuDevicePrimaryCtxRetain(void**, int) {
    return 0;
}
int cuCtxSetCurrent(void*) {
    return 0;
}
int cuMemAlloc_v2(unsigned long long*, std::size_t bytes) {
    fake::takeMemory(visibleUuid(), bytes);
    return 0;
}
int cuModuleLoadData(void**, const void*) {
    return 0;
}
int cuModuleGetFunction(void**, void*, const char*) {
    return 0;
}
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void** arguments,
                   void**) {
    writtenByKernel = *static_cast<unsigned*>(arguments[1]);
    return usleep(1000);
}
int cuMemcpyDtoH_v2(void* host, unsigned long long, std::size_t bytes) {
    std::memcpy(host, &writtenByKernel, std::min(bytes, sizeof writtenByKernel));
    return 0;
}
}
