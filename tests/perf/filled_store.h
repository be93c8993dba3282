#pragma once

#include "core/store/store.h"
#include "core/system/identity.h"
#include "tests/support/scratch_engine.h"

#include <random>
#include <thread>

namespace pitwall::test {

/// Stops the engine, and stores finished jobs as a lab's would look, in submissions of `jobsEach`. They have no logs.
inline void fillStore(ScratchEngine& engine, int jobs, int jobsEach) {
    const auto devices = engine.client.call(MachineRequest{}).orThrow().devices;
    engine.stop();
    Store store(StatePaths::from(engine.environment).orThrow().database());
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): every run gets the same store.
    constexpr std::array models{"resnet50", "llama-finetune", "diffusion", "eval-retrieval", "tokenise-corpus"};

    store.transaction([&] {
        const std::int64_t submitter = store.addSubmitter(ownSubmitter());
        for (int first = 0; first < jobs; first += jobsEach) {
            const std::string model = models.at(random() % models.size());
            const TimePoint start = wallClock() - std::chrono::minutes(jobs - first + 600);
            JobSpec spec{.name = fmt::format("{}-{}", model, random() % 1'000'000),
                         .command = {"python", "train.py", "--config", "configs/" + model + ".yaml"},
                         .directory = "/home/researcher/projects/" + model,
                         .resources = {.gpus = devices.empty() ? 0 : 1}};
            if (jobsEach > 1)
                spec.parameters = {{"seed", std::vector<std::string>(static_cast<std::size_t>(jobsEach), "1")}};
            const auto batch = store.addBatch(
                {.spec = spec, .submittedAt = start, .jobCount = jobsEach, .submitterId = submitter}, randomToken());
            for (int position = 0; position < jobsEach; ++position) {
                const bool failed = random() % 10 == 0;
                JobRecord job{
                    .batch = batch, .position = position, .state = failed ? JobState::Failed : JobState::Succeeded};
                JobProgress& progress = job.editDetail().progress;
                progress = {.startedAt = start,
                            .finishedAt = start + std::chrono::seconds(random() % 36'000),
                            .exitCode = failed ? 1 : 0,
                            .usage = JobUsage{std::chrono::hours(1), 40 * gibibyte, 9 * gibibyte, 85, 1e6}};
                if (!devices.empty())
                    progress.devices = {devices[random() % devices.size()].id};
                if (failed)
                    progress.cause =
                        fmt::format("It ended with ValueError: the loss is nan at step {}.", random() % 9999);
                store.addJob(job);
            }
        }
    });
}

/// Waits until the engine has summarised the whole of a filled store, as it would have when each job ended.
inline void awaitSummaries(ScratchEngine& engine) {
    const ListRequest oldest{JobId{2}, 1, JobFilter(), false, {}, std::vector<int>{JobColumns::Id}};
    while (!engine.client.call(oldest).orThrow().jobs.empty())
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

} // namespace pitwall::test
