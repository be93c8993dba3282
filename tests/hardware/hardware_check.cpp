// On a machine with a GPU: compares Pitwall's readings with nvidia-smi or amd-smi. On NVIDIA's it then runs a CUDA job,
// kills it, and sees its memory return. It uses a state folder of its own and one free card.

#include "core/bench/device_benchmark.h"
#include "core/client/diagnosis.h"
#include "core/display/job_notes.h"
#include "core/display/summaries.h"
#include "core/model/timeline.h"
#include "core/protocol/submission_messages.h"
#include "tests/hardware/vendor_tools.h"
#include "tests/support/scratch_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

using namespace pitwall;

namespace {

class HardwareCheck {
public:
    void run() {
        const Machine machine = read();
        if (!expect(machine.driver.state == DriverState::Ready, "the driver answers",
                    machine.driver.problem.value_or(deviceSummary(machine) + ", driver " +
                                                    machine.driver.version.value_or("unknown"))))
            return;
        for (const DriverStatus& driver : machine.drivers) {
            if (driver.state == DriverState::Ready && driver.vendor != Vendor::Intel)
                compareWithTool(driver.vendor.value());
        }
        if (std::ranges::count(machine.devices, Vendor::Nvidia, &Device::vendor) == 0)
            return;
        releaseDriver();
        // The last free card, since a job that ignored its assignment would land on the first.
        const auto card = std::find_if(machine.devices.rbegin(), machine.devices.rend(), [](const Device& device) {
            return device.schedulable && device.vendor == Vendor::Nvidia;
        });
        if (expect(card != machine.devices.rend(), "a card is free", ""))
            runJobOn(*card);
        if (const auto program = findCudaBenchmark())
            benchmarkCards();
        else
            fmt::print("note  {}\n", program.error().message);
    }

    bool expect(bool holds, std::string_view what, std::string_view detail) {
        ++(holds ? m_passed : m_failed);
        fmt::print("{}  {}{}{}\n", holds ? "ok  " : "FAIL", what, detail.empty() ? "" : ": ", detail);
        return holds;
    }

    int conclude() const {
        fmt::print("{} passed, {} failed\n", m_passed, m_failed);
        return m_failed == 0 ? 0 : 1;
    }

private:
    Machine read() { return m_engine.client.call(MachineRequest{}).orThrow(); }

    static bool eventually(const std::function<bool()>& condition) {
        for (const Duration end = steadyClock() + std::chrono::seconds(60); steadyClock() < end;
             std::this_thread::sleep_for(Duration(100))) {
            if (condition())
                return true;
        }
        return false;
    }

    /// Ours are read just before and just after, since a busy card's readings move.
    void compareWithTool(Vendor vendor) {
        const Machine before = read();
        const auto theirs = test::askVendorTool(vendor);
        const Machine after = read();
        const auto cards = std::ranges::count_if(
            after.devices, [&](const Device& card) { return card.vendor == vendor && !card.slice; });
        expect(std::ssize(theirs) == cards, "the same number of cards", std::to_string(cards));
        for (const test::ToolCard& card : theirs) {
            const auto second = std::ranges::find_if(after.devices, card.isSame);
            const Device* first = second == after.devices.end() ? nullptr : findDevice(before.devices, second->id);
            if (!expect(first != nullptr, "the same card", card.description))
                continue;
            for (const auto& [name, value, ours, tolerance] : card.readings) {
                // The tools give a card's own memory, and a partition's sensors only once.
                if ((second->unifiedMemory && name.ends_with("MiB")) || (second->partition && !value))
                    continue;
                const auto [low, high] = std::minmax({ours(*first), ours(*second)});
                const auto text = [](std::optional<double> reading) {
                    return reading ? fmt::format("{:.0f}", *reading) : "n/a";
                };
                expect(value && low ? *value >= *low - tolerance && *value <= *high + tolerance : !value && !low,
                       second->label() + ' ' + name,
                       fmt::format("theirs {}, ours {} to {}", text(value), text(low), text(high)));
            }
            fmt::print("note  {} is {}{}\n", second->label(), nameOf(second->health),
                       second->healthReason ? ": it " + *second->healthReason : "");
        }
    }

    void releaseDriver() {
        m_engine.client.call(ConfigureRequest{.releaseDriver = usualDriverRelease}).orThrow();
        const bool released = read().driver.released;
        m_engine.client.call(ConfigureRequest{.releaseDriver = Duration()}).orThrow();
        expect(released && read().driver.state == DriverState::Ready, "the driver is let go and taken back", "");
    }

    void runJobOn(const Device& card) {
        Client& client = m_engine.client;
        const JobSpec spec{.command = {siblingProgram("pitwall-cuda-job")},
                           .directory = "/",
                           .environment = {"CUDA_VISIBLE_DEVICES=" + card.id},
                           .resources = {.gpus = 1}};
        const Selection id =
            selectionOf(client.call(SubmitRequest{randomToken(), {spec}, ownSubmitter()}).orThrow().jobs);
        const auto job = [&] { return client.call(ShowRequest{id}).orThrow().jobs.front(); };
        const auto log = [&] {
            const auto text = readFile(job().logPath);
            return text ? std::string(trimmed(*text)) : "";
        };
        const auto readings = [&] { return findDevice(read().devices, card.id)->readings; };

        eventually([&] { return !log().empty() || isFinished(job().state); });
        std::string digits = card.id.substr(4);
        std::erase(digits, '-');
        if (!expect(log() == fmt::format("working on {} of 1", digits),
                    "CUDA sees the card that the job was given, and no other", log()))
            return;
        const Bytes idle = card.readings.memoryUsedBytes.value_or(0);
        expect(eventually([&] { return readings().memoryUsedBytes >= idle + gibibyte; }),
               "its memory shows on the card", readings().memoryText());
        for (const Metric metric : activityMetrics) {
            const auto value = readingOf(readings(), metric);
            fmt::print("note  {}: {}\n", titleOf(metric), value ? formatMetric(metric, *value) : "n/a");
        }
        for (const DeviceProcess& process : Readings(readings()).processes.value_or(std::vector<DeviceProcess>())) {
            // In a container the driver gives the host's pids, which cannot be matched.
            if (process.pid == job().progress.pid)
                expect(process.job == job().id, "its process is mapped to the job", process.summary());
            else
                fmt::print("note  the driver also lists {}\n", process.summary());
        }

        client.call(ControlRequest{JobAction::Kill, id}).orThrow();
        client.call(WaitRequest{id}).orThrow();
        expect(job().state == JobState::Killed && job().progress.gpuMemoryReturned == true,
               "it is killed and reports its memory returned", noteOn(job()));
        expect(readings().memoryUsedBytes.value_or(INT64_MAX) < idle + gibibyte / 4, "the card's memory is back",
               readings().memoryText());
    }

    void benchmarkCards() {
        const BenchContext context{m_engine.client,
                                   StatePaths::from(m_engine.environment).orThrow(),
                                   ownSubmitter(),
                                   {},
                                   [](const std::string&, std::optional<double>) {}};
        const BenchReport report = DeviceBenchmark::plan({.burnIn = "10s"}, read()).orThrow().run(context);
        expect(!report.error, "the device benchmark runs and verifies its results", report.error.value_or(""));
        for (const auto* sentences : {&report.findings, &report.disturbances}) {
            for (const std::string& sentence : *sentences)
                fmt::print("note  {}\n", sentence);
        }
        std::map<std::string, double> medians;
        for (const Measurement& each : report.measurements)
            fmt::print("note  {}: {}\n", each.title(), each.text(medians[each.title()] = each.median));
        for (const BenchDevice& card : report.devices) {
            const double share =
                medians["Memory bandwidth, " + card.label] / medians["Memory bandwidth by cudaMemcpy, " + card.label];
            expect(share >= 0.95, card.label + ": the copy kernel reaches 95 % of cudaMemcpy",
                   fmt::format("{:.1f} %", 100 * share));
        }
    }

    test::ScratchEngine m_engine;
    int m_passed = 0;
    int m_failed = 0;
};

} // namespace

int main() {
    HardwareCheck check;
    const Status ran = tryCall([&] {
        check.run();
        return Done{};
    });
    if (!ran)
        check.expect(false, "the check ran to its end", ran.error().message);
    return check.conclude();
}
