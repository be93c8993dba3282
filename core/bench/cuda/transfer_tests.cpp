#include "core/bench/cuda/device_tests.h"
#include "core/bench/cuda/gpu.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>

namespace pitwall::cuda {
namespace {

// Far larger than any cache.
constexpr std::size_t memoryTestBytes = std::size_t{2} << 30;
constexpr std::size_t transferBytes = std::size_t{256} << 20;

double gigabytes(std::size_t bytes) {
    return static_cast<double>(bytes) / 1e9;
}

bool verifyNoise(const void* buffer, std::size_t bytes, std::uint64_t seed, const std::string& devices,
                 std::string_view how, const Reporter& reporter) {
    const Total wrong = totalOf([&](Total* total) { launchNoiseCheck(buffer, bytes, seed, total); });
    if (wrong > 0)
        reporter.corruption(devices, fmt::format("{} of {} words differed after {}", wrong, bytes / 8, how));
    return wrong == 0;
}

/// Random bytes in one buffer, and room for a copy.
struct Buffers {
    explicit Buffers(std::size_t size) : bytes(size), source(deviceBuffer(size)), copy(deviceBuffer(size)) {
        launchNoiseFill(source.get(), bytes, seed);
        clearCopy();
    }

    void clearCopy() const { check(cudaMemset(copy.get(), 0, bytes), "clear a buffer"); }

    bool verifyCopy(const std::string& devices, std::string_view how, const Reporter& reporter) const {
        return verifyNoise(copy.get(), bytes, seed, devices, how, reporter);
    }

    static constexpr std::uint64_t seed = 1;
    std::size_t bytes;
    Buffer source;
    Buffer copy;
};

std::vector<double> sampleMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    // Within a device each byte is both read and written.
    return sampleRate(gigabytes(bytes) * (kind == cudaMemcpyDeviceToDevice ? 2 : 1), 4,
                      [&] { check(cudaMemcpyAsync(to, from, bytes, kind), "copy"); });
}

/// The best shape differs from one architecture to the next, so each is tried.
CopyShape fastestShape(const Buffers& buffers) {
    std::map<double, CopyShape> byTime;
    for (const unsigned threads : {128U, 256U, 512U, 1024U}) {
        for (const unsigned loads : {1U, 2U, 4U}) {
            const auto copy = [&] {
                launchCopy(buffers.copy.get(), buffers.source.get(), buffers.bytes, {threads, loads});
            };
            byTime[std::min({secondsOnDevice(copy), secondsOnDevice(copy), secondsOnDevice(copy)})] = {threads, loads};
        }
    }
    return byTime.begin()->second;
}

} // namespace

bool testMemory(int device, const Reporter& reporter) {
    check(cudaSetDevice(device), "open the device");
    const Buffers buffers(bufferSize(memoryTestBytes));
    const auto byMemcpy =
        sampleMemcpy(buffers.copy.get(), buffers.source.get(), buffers.bytes, cudaMemcpyDeviceToDevice);
    if (!buffers.verifyCopy(std::to_string(device), "cudaMemcpy", reporter))
        return false;
    reporter.samples(std::to_string(device), "memcpy", byMemcpy);

    const CopyShape shape = fastestShape(buffers);
    buffers.clearCopy();
    const auto byKernel = sampleRate(2 * gigabytes(buffers.bytes), 4, [&] {
        launchCopy(buffers.copy.get(), buffers.source.get(), buffers.bytes, shape);
    });
    if (!buffers.verifyCopy(std::to_string(device), "a copy by a kernel", reporter))
        return false;
    reporter.samples(std::to_string(device), "kernel_copy", byKernel);
    return true;
}

bool testAllMemory(int device, const Reporter& reporter) {
    check(cudaSetDevice(device), "open the device");
    int integrated = 0;
    check(cudaDeviceGetAttribute(&integrated, cudaDevAttrIntegrated, device), "ask about the device");
    if (integrated != 0)
        return true;
    // All are filled before any is checked, so that two addresses which reach one cell are found too.
    const std::size_t bytes = bufferSize(transferBytes);
    std::vector<Buffer> chunks;
    for (std::size_t left = freeMemory() / 20 * 19; left >= bytes; left -= bytes) {
        chunks.push_back(deviceBuffer(bytes));
        launchNoiseFill(chunks.back().get(), bytes, chunks.size());
    }
    std::uint64_t seed = 0;
    return std::ranges::all_of(chunks, [&](const Buffer& chunk) {
        return verifyNoise(chunk.get(), bytes, ++seed, std::to_string(device), "its memory was filled", reporter);
    });
}

bool testPinnedTransfers(int device, const Reporter& reporter) {
    check(cudaSetDevice(device), "open the device");
    const Buffers buffers(bufferSize(transferBytes));
    const Buffer host = pinnedBuffer(buffers.bytes);
    const auto toHost = sampleMemcpy(host.get(), buffers.source.get(), buffers.bytes, cudaMemcpyDeviceToHost);
    const auto toDevice = sampleMemcpy(buffers.copy.get(), host.get(), buffers.bytes, cudaMemcpyHostToDevice);
    if (!buffers.verifyCopy(std::to_string(device), "a trip to the host and back", reporter))
        return false;
    reporter.samples(std::to_string(device), "to_host", toHost);
    reporter.samples(std::to_string(device), "to_device", toDevice);
    return true;
}

bool testPeer(int from, int to, const Reporter& reporter) {
    int reachable = 0;
    check(cudaDeviceCanAccessPeer(&reachable, from, to), "ask about a peer");
    if (reachable == 0)
        return true;

    check(cudaSetDevice(to), "open the device");
    const Buffers receiver(bufferSize(transferBytes));
    check(cudaDeviceSynchronize(), "clear a buffer");
    check(cudaSetDevice(from), "open the device");
    const Buffers sender(receiver.bytes);
    // A card may have only eight peers at once, so each is let go again.
    check(cudaDeviceEnablePeerAccess(to, 0), "reach a peer");
    const auto rates = sampleRate(gigabytes(sender.bytes), 4, [&] {
        check(cudaMemcpyPeerAsync(receiver.copy.get(), to, sender.source.get(), from, sender.bytes), "copy to a peer");
    });
    check(cudaDeviceDisablePeerAccess(to), "let go of a peer");

    check(cudaSetDevice(to), "open the device");
    if (!receiver.verifyCopy(fmt::format("{}>{}", from, to), "a direct copy", reporter))
        return false;
    reporter.samples(fmt::format("{}>{}", from, to), "peer", rates);
    return true;
}

bool testLaunches(int device, const Reporter& reporter) {
    check(cudaSetDevice(device), "open the device");
    // Each is waited for. Queued launches overlap, and would give their rate.
    auto microseconds = sampleRate(1, 1000, [] {
        launchNothing();
        check(cudaDeviceSynchronize(), "run a kernel");
    });
    for (double& sample : microseconds)
        sample = 1e6 / sample;
    reporter.samples(std::to_string(device), "launch", microseconds);
    return true;
}

} // namespace pitwall::cuda
