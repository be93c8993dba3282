#include "core/bench/cuda/kernels.h"

namespace pitwall::cuda {
namespace {

constexpr unsigned blockSize = 256;
constexpr unsigned gridSize = 2048;

using Word = std::uint64_t;

__device__ std::size_t firstIndex() {
    return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ std::size_t stride() {
    return std::size_t{gridDim.x} * blockDim.x;
}

/// Every thread of a warp must call it.
__device__ void addTo(Total* total, Total own) {
    for (unsigned distance = 16; distance > 0; distance /= 2)
        own += __shfl_down_sync(0xFFFFFFFF, own, distance);
    if (threadIdx.x % 32 == 0 && own != 0)
        atomicAdd(total, own);
}

__global__ void nothing() {}

__global__ void noiseFill(Word* words, std::size_t count, Word seed) {
    for (std::size_t index = firstIndex(); index < count; index += stride())
        words[index] = noise(index, seed);
}

__global__ void noiseCheck(const Word* words, std::size_t count, Word seed, Total* total) {
    Total wrong = 0;
    for (std::size_t index = firstIndex(); index < count; index += stride())
        wrong += words[index] != noise(index, seed);
    addTo(total, wrong);
}

/// A block copies one contiguous tile. All of a thread's loads are in flight before its first store.
template <unsigned loads>
__global__ void copy(uint4* __restrict__ to, const uint4* __restrict__ from) {
    const std::size_t first = std::size_t{blockIdx.x} * blockDim.x * loads + threadIdx.x;
    uint4 held[loads];
#pragma unroll
    for (unsigned load = 0; load < loads; ++load)
        held[load] = from[first + load * blockDim.x];
#pragma unroll
    for (unsigned load = 0; load < loads; ++load)
        to[first + load * blockDim.x] = held[load];
}

__global__ void matrixFill(void* matrix, Element element, std::size_t count, Word seed) {
    for (std::size_t index = firstIndex(); index < count; index += stride())
        store(matrix, element, index, randomValue(index, seed));
}

__global__ void productCheck(Product product, std::size_t samples, Total* total) {
    Total wrong = 0;
    for (std::size_t sample = firstIndex(); sample < samples; sample += stride())
        wrong += isWrongAt(product, sample);
    addTo(total, wrong);
}

__global__ void checksum(const Word* words, std::size_t count, Total* total) {
    Total sum = 0;
    for (std::size_t index = firstIndex(); index < count; index += stride())
        sum += noise(index, words[index]);
    addTo(total, sum);
}

} // namespace

void launchNothing() {
    nothing<<<1, 1>>>();
}

void launchNoiseFill(void* buffer, std::size_t bytes, Word seed) {
    noiseFill<<<gridSize, blockSize>>>(static_cast<Word*>(buffer), bytes / sizeof(Word), seed);
}

void launchNoiseCheck(const void* buffer, std::size_t bytes, Word seed, Total* total) {
    noiseCheck<<<gridSize, blockSize>>>(static_cast<const Word*>(buffer), bytes / sizeof(Word), seed, total);
}

void launchCopy(void* to, const void* from, std::size_t bytes, CopyShape shape) {
    const auto kernel = shape.loadsPerThread == 4 ? copy<4> : shape.loadsPerThread == 2 ? copy<2> : copy<1>;
    const auto blocks = static_cast<unsigned>(bytes / sizeof(uint4) / shape.loadsPerThread / shape.threadsPerBlock);
    kernel<<<blocks, shape.threadsPerBlock>>>(static_cast<uint4*>(to), static_cast<const uint4*>(from));
}

void launchMatrixFill(void* matrix, Element element, std::size_t count, Word seed) {
    matrixFill<<<gridSize, blockSize>>>(matrix, element, count, seed);
}

void launchProductCheck(const Product& product, std::size_t samples, Total* total) {
    productCheck<<<gridSize, blockSize>>>(product, samples, total);
}

void launchChecksum(const void* buffer, std::size_t bytes, Total* total) {
    checksum<<<gridSize, blockSize>>>(static_cast<const Word*>(buffer), bytes / sizeof(Word), total);
}

} // namespace pitwall::cuda
