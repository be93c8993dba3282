#pragma once

// How the stand-in NVML, CUDA and nvidia-smi share one made-up machine. FAKE_DRIVER names a JSON file that describes
// the cards, and a process takes memory on one by creating "<that file>.<pid>", which holds "<uuid> <bytes>".

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace fake {

inline std::string statePath() {
    const char* path = std::getenv("FAKE_DRIVER");
    return path ? path : "";
}

/// Like a real context, it lasts until the process ends.
inline void takeMemory(const std::string& uuid, unsigned long long bytes) {
    std::ofstream(statePath() + '.' + std::to_string(getpid())) << uuid << ' ' << bytes << '\n';
    // In a container that is the sign of a CUDA program.
    static const std::ofstream driverFile(statePath() + "-files/dev/nvidiactl");
}

} // namespace fake
