#pragma once

#include "core/bench/cuda/patterns.h"

// These launch on the current device's default stream, and do not wait. Sizes are multiples of 64 KiB. A `total` is
// a number in device memory, to which the kernel adds.

namespace pitwall::cuda {

using Total = unsigned long long;

void launchNothing();

void launchNoiseFill(void* buffer, std::size_t bytes, std::uint64_t seed);
/// Counts the 8-byte words that are not as `launchNoiseFill` left them.
void launchNoiseCheck(const void* buffer, std::size_t bytes, std::uint64_t seed, Total* total);

struct CopyShape {
    unsigned threadsPerBlock;
    /// 1, 2 or 4 loads of 16 bytes.
    unsigned loadsPerThread;
};

void launchCopy(void* to, const void* from, std::size_t bytes, CopyShape shape);

void launchMatrixFill(void* matrix, Element element, std::size_t count, std::uint64_t seed);
/// Counts the wrong entries among a sample of the product.
void launchProductCheck(const Product& product, std::size_t samples, Total* total);
/// A sum to which every bit of the buffer, and its place, matters.
void launchChecksum(const void* buffer, std::size_t bytes, Total* total);

} // namespace pitwall::cuda
