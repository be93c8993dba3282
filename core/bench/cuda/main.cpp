#include "core/bench/cuda/device_tests.h"
#include "core/bench/cuda/gpu.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fmt/format.h>
#include <future>

using namespace pitwall::cuda;

namespace {

// Roughly, for the progress bar.
constexpr double secondsPerDevice = 4;

/// An error of CUDA's ends the program there and then, from any thread, since the other cards may burn in for days.
void runOn(const std::string& devices, const Reporter& reporter, const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        reporter.error(devices, error.what());
        std::_Exit(1);
    }
}

/// All at once, since power and cooling are shared. `shareAt` turns its seconds into the share that is done.
void burnInTogether(const std::vector<int>& devices, double seconds, const std::function<double(double)>& shareAt,
                    const Reporter& reporter) {
    std::vector<std::future<void>> burning;
    burning.reserve(devices.size());
    for (const int device : devices)
        burning.push_back(std::async(std::launch::async, [=, &reporter] {
            runOn(std::to_string(device), reporter, [&] { burnIn(device, seconds, reporter); });
        }));
    const double interval = std::max(1.0, seconds / 500);
    for (double spent = 0; std::future<void> & each : burning) {
        for (; each.wait_for(std::chrono::duration<double>(interval)) == std::future_status::timeout; spent += interval)
            reporter.step(shareAt(std::min(spent, seconds)), "Burning in.");
        each.get();
    }
}

void testAll(double burnInSeconds, const Reporter& reporter) {
    int count = 0;
    check(cudaGetDeviceCount(&count), "find a GPU");
    const double allSeconds = count * secondsPerDevice + burnInSeconds;

    std::vector<int> sound;
    for (int device = 0; device < count; ++device) {
        reporter.step(device * secondsPerDevice / allSeconds,
                      fmt::format("Measuring card {} of {}.", device + 1, count));
        runOn(std::to_string(device), reporter, [&] {
            if (testMemory(device, reporter) && testAllMemory(device, reporter) &&
                testPinnedTransfers(device, reporter) && testLaunches(device, reporter) &&
                testProducts(device, reporter))
                sound.push_back(device);
        });
    }
    // A card that is already known to be bad would get its peers blamed.
    for (const int from : sound) {
        for (const int to : sound) {
            if (from != to)
                runOn(fmt::format("{}>{}", from, to), reporter, [&] { testPeer(from, to, reporter); });
        }
    }
    if (burnInSeconds > 0)
        burnInTogether(
            sound, burnInSeconds, [&](double spent) { return (count * secondsPerDevice + spent) / allSeconds; },
            reporter);
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 3) {
        fmt::print(stderr, "This program measures every GPU that it can see. Use 'pitwall bench device'.\n");
        return 2;
    }
    const Reporter reporter(argv[1]);
    runOn("-", reporter, [&] { testAll(std::strtod(argv[2], nullptr), reporter); });
    reporter.finish();
}
