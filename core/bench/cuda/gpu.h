#pragma once

#include "core/bench/cuda/kernels.h"

#include <cuda_runtime_api.h>
#include <functional>
#include <memory>
#include <vector>

// A thin hold on the CUDA runtime. Every failure throws std::runtime_error.

namespace pitwall::cuda {

void check(cudaError_t status, const char* action);

using Buffer = std::unique_ptr<void, cudaError_t (*)(void*)>;

Buffer deviceBuffer(std::size_t bytes);
Buffer pinnedBuffer(std::size_t bytes);

std::size_t freeMemory();
/// The largest power of two, up to `most`, of which the current device has room for four.
std::size_t bufferSize(std::size_t most);

/// The seconds that the device takes for what `enqueue` gives it, between two CUDA events.
double secondsOnDevice(const std::function<void()>& enqueue);

/// `amount` per second, for each of several samples after a warm-up. A sample is the mean of `calls` calls.
std::vector<double> sampleRate(double amount, int calls, const std::function<void()>& enqueue);

/// Runs a kernel that adds to a total, and returns that.
Total totalOf(const std::function<void(Total*)>& launch);

} // namespace pitwall::cuda
