#pragma once

#include "core/bench/cuda/reporter.h"

// Each makes its device current, measures it, and verifies what it produced. They return whether that was right.

namespace pitwall::cuda {

bool testMemory(int device, const Reporter& reporter);
/// Fills 95 % of what is free, unless that is the host's memory.
bool testAllMemory(int device, const Reporter& reporter);
bool testPinnedTransfers(int device, const Reporter& reporter);
/// Does nothing for a pair that has no direct path.
bool testPeer(int from, int to, const Reporter& reporter);
bool testLaunches(int device, const Reporter& reporter);
bool testProducts(int device, const Reporter& reporter);
bool burnIn(int device, double seconds, const Reporter& reporter);

} // namespace pitwall::cuda
