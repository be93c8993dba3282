#include "core/bench/device_benchmark.h"

#include "core/base/field_reader.h"
#include "core/bench/reserved_run.h"
#include "core/bench/statistics.h"
#include "core/client/diagnosis.h"
#include "core/display/job_notes.h"
#include "core/protocol/machine_messages.h"

namespace pitwall {

namespace {

constexpr double laggingPercent = 10;

struct Test {
    std::string_view key;
    const char* name;
    const char* unit;
    /// False where the figure depends on the card's place in the machine.
    bool likeItsSiblings = true;
};

// In the order in which they are shown.
constexpr std::array tests{Test{"kernel_copy", "Memory bandwidth", "GB/s"},
                           Test{"memcpy", "Memory bandwidth by cudaMemcpy", "GB/s"},
                           Test{"to_device", "Host to device", "GB/s", false},
                           Test{"to_host", "Device to host", "GB/s", false},
                           Test{"peer", "Peer to peer", "GB/s", false},
                           Test{"fp32", "FP32 product", "TFLOP/s"},
                           Test{"tf32", "TF32 product", "TFLOP/s"},
                           Test{"fp16", "FP16 product", "TFLOP/s"},
                           Test{"bf16", "BF16 product", "TFLOP/s"},
                           Test{"launch", "Launch latency", "µs", false},
                           Test{"burn_in", "Burn-in", "TFLOP/s"}};

std::vector<std::string> chooseDevices(const FieldText& names, const Machine& machine) {
    std::vector<std::string> chosen;
    for (const std::string& name : split(names.value_or(""), ',')) {
        const std::size_t before = chosen.size();
        for (const Device& device : machine.devices) {
            const bool wanted = names ? device.answersTo(trimmed(name)) : device.schedulable && !device.slice;
            if (wanted && device.isGpu() && device.vendor.value_or(Vendor::Nvidia) == Vendor::Nvidia &&
                device.target == localTarget && std::ranges::count(chosen, device.id) == 0)
                chosen.push_back(device.id);
        }
        if (chosen.size() == before)
            refuseField("gpus",
                        names ? fmt::format("there is no NVIDIA GPU '{}', or it is named twice", abbreviated(name, 60))
                              : "no whole NVIDIA GPU takes jobs just now; 'pitwall devices' says why");
    }
    return chosen;
}

/// Takes in the lines of the program, which core/bench/cuda/reporter.h describes.
class Collector {
public:
    Collector(const BenchContext& context, const ReservedRun& reserved, BenchReport& report)
        : m_context(context), m_reserved(reserved), m_report(report) {}

    void take(std::vector<std::string> words) {
        words.resize(std::max<std::size_t>(words.size(), 3));
        const std::string rest(trimmed(join({words.begin() + 2, words.end()}, " ")));
        if (words[0] == "step")
            m_context.progress(rest, parseFinite(words[1]));
        else if (words[0] == "samples")
            takeSamples(words);
        else if (words[0] == "corrupt")
            takeCorruption(words[1], rest);
        else if (words[0] == "error")
            takeError(words[1], rest);
        complete |= words[0] == "done";
    }

    bool complete = false;

private:
    /// CUDA counts the job's devices from zero.
    const BenchDevice* deviceAt(const std::string& ordinal) const {
        const auto& granted = m_reserved.job().progress.devices;
        const auto index = static_cast<std::size_t>(parseInteger(ordinal).value_or(-1));
        const auto found =
            std::ranges::find(m_report.devices, index < granted.size() ? granted[index] : "", &BenchDevice::id);
        return found == m_report.devices.end() ? nullptr : &*found;
    }

    /// "0>1" gives two, and "0" the same one twice.
    std::pair<const BenchDevice*, const BenchDevice*> devicesAt(const std::string& ordinals) const {
        const auto ends = split(ordinals, '>');
        return {deviceAt(ends.front()), deviceAt(ends.back())};
    }

    static std::string labelOf(const BenchDevice* device, const BenchDevice* peer) {
        return device->label + (peer == device ? "" : " to " + peer->label);
    }

    void takeSamples(const std::vector<std::string>& words) {
        const auto* test = std::ranges::find(tests, words[2], &Test::key);
        const auto [device, peer] = devicesAt(words[1]);
        if (test == tests.end() || !device || !peer)
            return;
        Measurement measurement{test->name, labelOf(device, peer), test->unit, test->key != "launch"};
        for (std::size_t index = 3; index < words.size(); ++index) {
            if (const auto sample = parseFinite(words[index]))
                measurement.samples.push_back(*sample);
        }
        if (!measurement.samples.empty())
            m_report.measurements.push_back(std::move(measurement).summarized());
    }

    /// At once, so that the card is quarantined before the job lets go of it.
    void takeCorruption(const std::string& ordinals, const std::string& evidence) {
        const auto [device, peer] = devicesAt(ordinals);
        if (!device || !peer)
            return;
        const bool isPath = peer != device;
        const std::string subject = isPath ? "The path from " + labelOf(device, peer) : device->label;
        m_report.findings.push_back(fmt::format(
            "{} gave wrong results: {}. {}", subject, evidence,
            isPath ? "No job gets both cards. An IOMMU or PCIe ACS is most often to blame." : "It is quarantined."));
        m_report.error = subject + " gave wrong results.";
        m_context.client.call(CorruptionRequest{device->id, evidence, isPath ? std::optional(peer->id) : std::nullopt})
            .orThrow();
    }

    void takeError(const std::string& ordinals, const std::string& text) {
        const auto [device, peer] = devicesAt(ordinals);
        m_report.error = device && peer ? labelOf(device, peer) + ": " + text : text;
    }

    const BenchContext& m_context;
    const ReservedRun& m_reserved;
    BenchReport& m_report;
};

} // namespace

Result<DeviceBenchmark> DeviceBenchmark::plan(const DeviceBenchmarkOptions& options, const Machine& machine) {
    return tryCall([&] {
        DeviceBenchmark benchmark;
        std::optional<Duration> burnIn = usualBurnIn;
        readOptional(burnIn, options.burnIn, "burn_in", parseDuration);
        benchmark.burnIn = burnIn.value_or(Duration());
        if (burnIn > std::chrono::days(7))
            refuseField("burn_in", "the longest is 7d");
        if (machine.simulated)
            throw ErrorException(failure("The device benchmark measures real GPUs, and these are simulated."));
        if (machine.driver.problem)
            throw ErrorException(failure("The device benchmark needs a real GPU. " + *machine.driver.problem));
        findCudaBenchmark().orThrow();
        benchmark.devices = chooseDevices(options.gpus, machine);
        return benchmark;
    });
}

BenchReport DeviceBenchmark::run(const BenchContext& context) const {
    BenchReport report =
        beginReport(BenchKind::Device, context.client.call(MachineRequest{}).orThrow(), context, currentDirectory());
    ReservedRun reserved(context, report);
    Collector collector(context, reserved, report);
    report.options["burn_in"] = durationText(burnIn);
    reserved.run({.name = "Device benchmark",
                  .command = {findCudaBenchmark().orThrow(), reserved.mark(), fmt::format("{}", toSeconds(burnIn))},
                  .directory = "/",
                  // With the second it is given a pair whose path was broken, to test it again.
                  .environment = {"CUDA_VISIBLE_DEVICES=" + join(devices, ","), "NCCL_P2P_DISABLE=1"},
                  .exportUuids = true,
                  .resources = {.gpus = static_cast<int>(devices.size())}},
                 {}, std::bind_front(&Collector::take, &collector));

    if (!collector.complete && !report.error)
        report.error = fmt::format("It ended early. Job {}: {}", toString(reserved.job().id), noteOn(reserved.job()));
    report.title =
        report.devices.empty() ? "GPUs" : fmt::format("{} × {}", report.devices.size(), report.devices.front().name);
    std::ranges::stable_sort(report.measurements, {}, [](const Measurement& measurement) {
        const auto isIt = [&](const Test& test) { return measurement.name == test.name; };
        return std::pair(std::ranges::find_if(tests, isIt), measurement.subject);
    });
    std::ranges::copy(findLaggards(report), std::back_inserter(report.findings));
    return report;
}

std::vector<std::string> findLaggards(const BenchReport& report) {
    const auto modelOf = [&](const Measurement& measurement) {
        const auto device = std::ranges::find(report.devices, measurement.subject.value_or(""), &BenchDevice::label);
        return device == report.devices.end() ? "" : device->name;
    };
    std::vector<std::string> findings;
    for (const Measurement& own : report.measurements) {
        std::vector<double> siblings;
        for (const Measurement& other : report.measurements) {
            if (&other != &own && other.name == own.name && modelOf(other) == modelOf(own))
                siblings.push_back(other.median);
        }
        if (siblings.empty() || std::ranges::none_of(tests, [&](const Test& test) {
                return own.name == test.name && test.likeItsSiblings;
            }))
            continue;
        if (const double usual = percentile(siblings, 0.5); own.median < usual * (1 - laggingPercent / 100))
            findings.push_back(fmt::format("{} lags its siblings. {}: {} against {}.", own.subject.value_or(""),
                                           own.name, own.text(own.median), own.text(usual)));
    }
    return findings;
}

} // namespace pitwall
