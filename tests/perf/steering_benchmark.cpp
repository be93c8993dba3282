// Edits of a large sweep, and pre-emption in a long queue.

#include "core/client/client.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/steering_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/system/identity.h"
#include "tests/perf/measure.h"
#include "tests/support/scheduler_rig.h"

#include <filesystem>

using namespace pitwall;
using namespace pitwall::test;

namespace {

/// A sweep that waits for a drained machine, so that every run is in line.
std::string queueSweep(Client& client, int runs) {
    JobSpec spec{.command = {"true", "{n}"}, .directory = "/", .parameters = {{"n", {}}}};
    for (int run = 0; run < runs; ++run)
        spec.parameters.front().values.push_back(std::to_string(run));
    return toString(client.call(SubmitRequest{randomToken(), {spec}, ownSubmitter()}).orThrow().sweeps.at(0));
}

void measureEdits(const std::string& folder) {
    Client client(StatePaths::from({"PITWALL_HOME=" + folder}).orThrow());
    client.call(ConfigureRequest{.hostDrained = true}).orThrow();
    const std::string large = queueSweep(client, 100'000);
    const std::string small = queueSweep(client, 10'000);
    int value = 0;
    for (const char* field : {"priority", "time", "max_parallel"}) {
        const auto timeOf = [&](const std::string& sweep) {
            return [&] {
                const EditRequest request{{sweep}, {.texts = {{field, std::to_string(++value)}}}};
                return millisecondsOf([&] { client.call(request).orThrow(); });
            };
        };
        compare(fmt::format("An edit of {} in 100,000 runs, beside 10,000", field), "ms", timeOf(large), timeOf(small),
                "under 200 ms");
    }
    client.call(StopRequest{}).orThrow();
}

/// Microseconds for each event, while urgent jobs come, pre-empt and end.
Measure preemptionsAmong(int queued, bool areSingle) {
    const auto rig = std::make_shared<Rig>(machineWith(8));
    const BatchTerms yielding{.demand = {.devices = 1}, .preemptible = true};
    for (int submission = 0; submission < (areSingle ? queued : 1); ++submission)
        rig->submit(yielding, std::vector<double>(static_cast<std::size_t>(areSingle ? 1 : queued), 100));
    return [rig] {
        constexpr int rounds = 500;
        constexpr double eventsInARound = 4;
        return 1000 / (rounds * eventsInARound) * millisecondsOf([&] {
                   for (int round = 0; round < rounds; ++round) {
                       rig->now += std::chrono::seconds(1);
                       rig->submit({.demand = {.devices = 2}, .priority = 1});
                       for (const PreemptJob& preemption : rig->taken<PreemptJob>())
                           rig->end(numberOf(preemption.job), Ending::Preempted);
                       rig->end(rig->lastJob);
                   }
               });
    };
}

} // namespace

int main() {
    const std::string folder = std::filesystem::temp_directory_path() / ("pitwall-steering-" + randomToken());
    const Status measured = tryCall([&] { return measureEdits(folder), Done{}; });
    std::filesystem::remove_all(folder);
    for (const bool areSingle : {false, true})
        compare(fmt::format("An event among 100,000 pre-emptible {}, beside 1,000", areSingle ? "jobs" : "runs"), "µs",
                preemptionsAmong(100'000, areSingle), preemptionsAmong(1000, areSingle), "1×");
    if (!measured)
        fmt::print(stderr, "{}\n", measured.error().message);
    return measured ? 0 : 1;
}
