// On a machine with a GPU: compares Pitwall's readings with nvidia-smi, then runs a CUDA job, kills it, and sees its
// memory return. It uses a state folder of its own and one free card.

#include "core/bench/device_benchmark.h"
#include "core/client/diagnosis.h"
#include "core/display/job_notes.h"
#include "core/display/summaries.h"
#include "core/protocol/submission_messages.h"
#include "core/system/spawn.h"
#include "tests/support/scratch_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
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
        compareWithNvidiaSmi();
        // The last free card, since a job that ignored its assignment would land on the first.
        const auto card = std::find_if(machine.devices.rbegin(), machine.devices.rend(),
                                       [](const Device& device) { return device.schedulable; });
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
    template <class T>
    void compare(const std::string& what, const std::string& theirs, std::optional<T> before, std::optional<T> after,
                 double unit, double tolerance) {
        char* end = nullptr;
        const double value = std::strtod(theirs.c_str(), &end);
        if (end == theirs.c_str() || !before || !after) {
            expect(end == theirs.c_str() && !before, what,
                   fmt::format("nvidia-smi {}, ours {}", theirs, before ? "known" : "unknown"));
            return;
        }
        const double low = static_cast<double>(std::min(*before, *after)) / unit;
        const double high = static_cast<double>(std::max(*before, *after)) / unit;
        expect(value >= low - tolerance && value <= high + tolerance, what,
               fmt::format("nvidia-smi {}, ours {:.0f} to {:.0f}", theirs, low, high));
    }

    void compareWithNvidiaSmi() {
        const std::string tool = findProgram("nvidia-smi", ownEnvironment(), "/").orThrow();
        const Machine before = read();
        const ProgramOutput output =
            runToEnd(
                {tool,
                 {tool,
                  "--query-gpu=index,uuid,name,memory.total,memory.used,utilization.gpu,temperature.gpu,power.draw,"
                  "clocks.mem,ecc.errors.uncorrected.volatile.total",
                  "--format=csv,noheader,nounits"},
                 ownEnvironment()},
                std::chrono::seconds(60))
                .orThrow();
        const Machine after = read();
        const auto lines = split(trimmed(output.text), '\n');
        const auto cards = std::ranges::count(after.devices, std::optional<int>(), &Device::slice);
        expect(output.exitCode == 0 && std::ssize(lines) == cards, "the same number of cards", std::to_string(cards));

        for (const std::string& line : lines) {
            auto fields = split(line, ',');
            fields.resize(10);
            for (std::string& field : fields)
                field = std::string(trimmed(field));
            const Device* first = findDevice(before.devices, fields[1]);
            const Device* second = findDevice(after.devices, fields[1]);
            const std::string card = "GPU " + fields[0];
            if (!expect(first && second && first->number() == fields[0] && first->name == fields[2], card + " identity",
                        line))
                continue;
            const Readings& a = first->readings;
            const Readings& b = second->readings;
            compare(card + " total MiB", fields[3], a.memoryTotalBytes, b.memoryTotalBytes, mebibyte, 1);
            compare(card + " used MiB", fields[4], a.memoryUsedBytes, b.memoryUsedBytes, mebibyte, 64);
            compare(card + " utilisation", fields[5], a.utilizationPercent, b.utilizationPercent, 1, 30);
            compare(card + " temperature", fields[6], a.temperatureCelsius, b.temperatureCelsius, 1, 3);
            compare(card + " power", fields[7], a.powerWatts, b.powerWatts, 1, 40);
            compare(card + " memory clock", fields[8], a.memoryClockMhz, b.memoryClockMhz, 1, 10);
            compare(card + " uncorrected errors", fields[9], a.errors.uncorrected, b.errors.uncorrected, 1, 0);
            fmt::print("note  {} is {}{}\n", card, nameOf(second->health),
                       second->healthReason ? ": it " + *second->healthReason : "");
        }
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
