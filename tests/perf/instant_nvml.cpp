// A libnvidia-ml.so.1 of eight cards that answers in no time, so that what is measured is Pitwall's own cost.

#include <cstdio>

#include <unistd.h>

using Size = unsigned long long;

namespace {

char cards[8];

template <class T>
int answer(T* place, T value) {
    *place = value;
    return 0;
}

/// Readings move, as real ones do.
unsigned wavering(unsigned around) {
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return around + (state >> 28);
}

} // namespace

extern "C" {
int nvmlInit_v2() {
    return 0;
}
int nvmlDeviceGetCount_v2(unsigned* count) {
    return answer(count, 8U);
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, char** handle) {
    return answer(handle, cards + index);
}
int nvmlDeviceGetUUID(const char* handle, char* text, unsigned size) {
    return std::snprintf(text, size, "GPU-%08x-0000-0000-0000-00000000000%td", static_cast<unsigned>(getpid()),
                         handle - cards) < 0;
}
int nvmlDeviceGetMemoryInfo(char*, Size* memory) {
    return answer(memory, Size{80} << 30) + answer(memory + 2, Size{1} << 29);
}
int nvmlDeviceGetUtilizationRates(char*, unsigned* rates) {
    return answer(rates, wavering(80));
}
int nvmlDeviceGetTemperature(char*, int, unsigned* degrees) {
    return answer(degrees, wavering(55));
}
int nvmlDeviceGetPowerUsage(char*, unsigned* milliwatts) {
    return answer(milliwatts, wavering(300) * 1001);
}
int nvmlDeviceGetEnforcedPowerLimit(char*, unsigned* milliwatts) {
    return answer(milliwatts, 400'000U);
}
int nvmlDeviceGetClockInfo(char*, int, unsigned* megahertz) {
    return answer(megahertz, wavering(1400));
}
int nvmlDeviceGetCurrentClocksEventReasons(char*, Size* reasons) {
    return answer(reasons, Size{0});
}
int nvmlDeviceGetTotalEccErrors(char*, int, int, Size* count) {
    return answer(count, Size{0});
}
/// One process on each card, which only draws so that jobs may still be placed.
int nvmlDeviceGetGraphicsRunningProcesses_v3(char*, unsigned* count, Size* record) {
    return answer(count, 1U) + answer(record, static_cast<Size>(getppid())) + answer(record + 1, Size{1} << 29);
}
int nvmlDeviceGetComputeRunningProcesses_v3(char*, unsigned* count, Size*) {
    return answer(count, 0U);
}
}
