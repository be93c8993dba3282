#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstddef>
#include <cstdint>

// What each thread of a kernel works out. It compiles for the host too, where the tests run it.

namespace pitwall::cuda {

/// How the numbers of a matrix are stored.
enum class Element { Float, Half, Bfloat };

/// SplitMix64's output function: every bit of the result depends on every bit of both arguments.
inline __host__ __device__ std::uint64_t noise(std::uint64_t index, std::uint64_t seed) {
    std::uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15ULL + seed;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return bits ^ (bits >> 31);
}

inline __host__ __device__ float load(const void* matrix, Element element, std::size_t index) {
    if (element == Element::Half)
        return __half2float(static_cast<const __half*>(matrix)[index]);
    if (element == Element::Bfloat)
        return __bfloat162float(static_cast<const __nv_bfloat16*>(matrix)[index]);
    return static_cast<const float*>(matrix)[index];
}

inline __host__ __device__ void store(void* matrix, Element element, std::size_t index, float value) {
    if (element == Element::Half)
        static_cast<__half*>(matrix)[index] = __float2half(value);
    else if (element == Element::Bfloat)
        static_cast<__nv_bfloat16*>(matrix)[index] = __float2bfloat16(value);
    else
        static_cast<float*>(matrix)[index] = value;
}

/// Uniform between -1 and 1. A card draws less power on zeros, and so would run faster than in real use.
inline __host__ __device__ float randomValue(std::size_t index, std::uint64_t seed) {
    return static_cast<float>(noise(index, seed) >> 40) / static_cast<float>(1 << 23) - 1;
}

/// C = AᵀB, each square and stored by columns. That is the layout which tensor cores read fastest.
struct Product {
    void* a;
    void* b;
    void* c;
    int size;
    Element element;
};

/// Checks one entry of C, chosen by `sample`, against a sum in double precision.
inline __host__ __device__ bool isWrongAt(const Product& product, std::size_t sample) {
    const auto size = static_cast<std::size_t>(product.size);
    const std::size_t entry = noise(sample, 0) % (size * size);
    double sum = 0;
    for (std::size_t k = 0; k < size; ++k)
        sum += static_cast<double>(load(product.a, product.element, entry % size * size + k)) *
               load(product.b, product.element, entry / size * size + k);
    // A typical entry is about √size / 3. Rounding to BF16 or TF32 stays well within this; a NaN does not.
    return !(fabs(load(product.c, product.element, entry) - sum) <=
             0.02 * fabs(sum) + 0.005 * sqrt(static_cast<double>(size)));
}

} // namespace pitwall::cuda
