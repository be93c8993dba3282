// The CUDA runtime, cuBLAS and our kernels on the CPU, so that the rest of the device benchmark runs as it is.
// There is a tiny device for each entry of CUDA_VISIBLE_DEVICES, and its clock counts the work that it is given.
// FAKE_CUDA_FAULT is "slow", "copy", "cell", "peer", "product", "late" or "crash", and afflicts the last device.

#include "core/bench/cuda/kernels.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>
#include <unistd.h>
#include <vector>

using namespace pitwall::cuda;

struct CUevent_st {
    double seconds = 0;
};

namespace {

thread_local int current = 0;
thread_local double clockSeconds = 0;

int deviceCount() {
    const std::string_view visible = std::getenv("CUDA_VISIBLE_DEVICES");
    return static_cast<int>(std::ranges::count(visible, ',')) + 1;
}

bool suffers(std::string_view fault) {
    const char* chosen = std::getenv("FAKE_CUDA_FAULT");
    return chosen && chosen == fault && current == deviceCount() - 1;
}

void spend(double seconds) {
    clockSeconds += seconds * (suffers("slow") ? 2 : 1);
}

/// At 1 GB/s one way.
cudaError_t copy(void* to, const void* from, std::size_t bytes) {
    std::memmove(to, from, bytes);
    spend(static_cast<double>(bytes) / 1e9);
    return cudaSuccess;
}

template <class T>
cudaError_t give(T* answer, T value) {
    *answer = value;
    return cudaSuccess;
}

} // namespace

// clang-format off
cudaError_t cudaGetDeviceCount(int* count) { return give(count, deviceCount()); }
cudaError_t cudaSetDevice(int device) { return give(&current, device); }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) { return give(value, which == cudaDevAttrIntegrated ? 0 : 9); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaGetLastError() { return suffers("crash") && gettid() != getpid() ? cudaErrorLaunchFailure : cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "an error"; }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { *total = 0; return give<size_t>(free, 1 << 18); }
cudaError_t cudaMalloc(void** memory, size_t bytes) { return give(memory, std::malloc(bytes)); }
cudaError_t cudaMallocHost(void** memory, size_t bytes) { return cudaMalloc(memory, bytes); }
cudaError_t cudaFree(void* memory) { std::free(memory); return cudaSuccess; }
cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }
cudaError_t cudaMemset(void* memory, int value, size_t bytes) { std::memset(memory, value, bytes); return cudaSuccess; }
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) { return copy(to, from, bytes); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t) { return copy(to, from, bytes); }
cudaError_t cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t bytes, cudaStream_t) { return copy(to, suffers("peer") ? to : from, bytes); }
cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) { return give(can, 1); }
cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) { return cudaSuccess; }
cudaError_t cudaDeviceDisablePeerAccess(int) { return cudaSuccess; }
cudaError_t cudaEventCreate(cudaEvent_t* event) { return give(event, new CUevent_st); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { delete event; return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) { return give(&event->seconds, clockSeconds); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) { return give(ms, static_cast<float>(1000 * (end->seconds - start->seconds))); }
cublasStatus_t cublasCreate(cublasHandle_t* handle) { *handle = nullptr; return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasDestroy(cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) { return CUBLAS_STATUS_SUCCESS; }
const char* cublasGetStatusString(cublasStatus_t) { return "an error"; }
// clang-format on

cublasStatus_t cublasGemmEx(cublasHandle_t, cublasOperation_t transposeA, cublasOperation_t transposeB, int rows, int,
                            int, const void*, const void* a, cudaDataType type, int, const void* b, cudaDataType, int,
                            const void*, void* c, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t) {
    const Element element = type == CUDA_R_16F ? Element::Half : type == CUDA_R_16BF ? Element::Bfloat : Element::Float;
    const auto size = static_cast<std::size_t>(rows);
    std::vector<float> left(size * size);
    std::vector<float> right(size * size);
    for (std::size_t index = 0; index < size * size; ++index) {
        const std::size_t mirrored = index % size * size + index / size;
        left[index] = load(a, element, transposeA == CUBLAS_OP_T ? index : mirrored);
        right[index] = load(b, element, transposeB == CUBLAS_OP_N ? index : mirrored);
    }
    for (std::size_t entry = 0; entry < size * size; ++entry) {
        const float* row = &left[entry % size * size];
        const float sum = std::inner_product(row, row + size, &right[entry / size * size], 0.0F);
        store(c, element, entry, suffers("product") ? sum + 1 : sum);
    }
    // One bit of one product of the burn-in, which alone runs off the main thread.
    if (thread_local int products = 0; ++products == 5 && gettid() != getpid() && suffers("late"))
        *static_cast<char*>(c) ^= 1;
    spend(0.01);
    return CUBLAS_STATUS_SUCCESS;
}

namespace pitwall::cuda {

void launchNothing() {
    spend(2e-6);
}

void launchNoiseFill(void* buffer, std::size_t bytes, std::uint64_t seed) {
    for (std::size_t index = 0; index < bytes / 8; ++index)
        static_cast<std::uint64_t*>(buffer)[index] = noise(index, seed);
    // Only the test that fills all of the memory gets as far as this seed.
    if (seed == 3 && suffers("cell"))
        *static_cast<char*>(buffer) ^= 1;
}

void launchNoiseCheck(const void* buffer, std::size_t bytes, std::uint64_t seed, Total* total) {
    for (std::size_t index = 0; index < bytes / 8; ++index)
        *total += static_cast<const std::uint64_t*>(buffer)[index] != noise(index, seed) ? 1 : 0;
}

void launchCopy(void* to, const void* from, std::size_t bytes, CopyShape shape) {
    copy(to, from, bytes);
    spend(shape.threadsPerBlock == 512 && shape.loadsPerThread == 2 ? 0 : 1e-3);
    if (suffers("copy"))
        static_cast<char*>(to)[bytes - 1] ^= 1;
}

void launchMatrixFill(void* matrix, Element element, std::size_t count, std::uint64_t seed) {
    for (std::size_t index = 0; index < count; ++index)
        store(matrix, element, index, randomValue(index, seed));
}

void launchProductCheck(const Product& product, std::size_t samples, Total* total) {
    for (std::size_t sample = 0; sample < samples; ++sample)
        *total += isWrongAt(product, sample) ? 1 : 0;
}

void launchChecksum(const void* buffer, std::size_t bytes, Total* total) {
    for (std::size_t index = 0; index < bytes / 8; ++index)
        *total += noise(index, static_cast<const std::uint64_t*>(buffer)[index]);
}

} // namespace pitwall::cuda
