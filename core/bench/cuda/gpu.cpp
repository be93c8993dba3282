#include "core/bench/cuda/gpu.h"

#include <algorithm>
#include <fmt/format.h>
#include <stdexcept>

namespace pitwall::cuda {
namespace {

constexpr int sampleCount = 10;
constexpr std::size_t smallestBuffer = std::size_t{64} << 10;

std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> makeEvent() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "create an event");
    return {event, cudaEventDestroy};
}

} // namespace

void check(cudaError_t status, const char* action) {
    if (status != cudaSuccess)
        throw std::runtime_error(fmt::format("CUDA could not {}: {}.", action, cudaGetErrorString(status)));
}

Buffer deviceBuffer(std::size_t bytes) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "allocate memory on the device");
    return {memory, cudaFree};
}

Buffer pinnedBuffer(std::size_t bytes) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes), "allocate pinned memory");
    return {memory, cudaFreeHost};
}

std::size_t freeMemory() {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "read the free memory");
    return free;
}

std::size_t bufferSize(std::size_t most) {
    return std::clamp(std::bit_floor(freeMemory() / 4), smallestBuffer, most);
}

double secondsOnDevice(const std::function<void()>& enqueue) {
    const auto start = makeEvent();
    const auto end = makeEvent();
    check(cudaEventRecord(start.get()), "record an event");
    enqueue();
    check(cudaGetLastError(), "launch a kernel");
    check(cudaEventRecord(end.get()), "record an event");
    check(cudaEventSynchronize(end.get()), "finish its work");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "read its timer");
    return milliseconds / 1000.0;
}

std::vector<double> sampleRate(double amount, int calls, const std::function<void()>& enqueue) {
    const auto batch = [&] {
        for (int call = 0; call < calls; ++call)
            enqueue();
    };
    secondsOnDevice(batch);
    std::vector<double> rates(sampleCount);
    for (double& rate : rates)
        rate = amount * calls / secondsOnDevice(batch);
    return rates;
}

Total totalOf(const std::function<void(Total*)>& launch) {
    Total total = 0;
    const Buffer onDevice = deviceBuffer(sizeof total);
    check(cudaMemset(onDevice.get(), 0, sizeof total), "clear a counter");
    launch(static_cast<Total*>(onDevice.get()));
    check(cudaGetLastError(), "launch a kernel");
    check(cudaMemcpy(&total, onDevice.get(), sizeof total, cudaMemcpyDeviceToHost), "verify a result");
    return total;
}

} // namespace pitwall::cuda
