#pragma once

#include "core/model/job_spec.h"

namespace pitwall::test {

/// Between them they set every field. There are several because some fields rule each other out.
inline std::vector<JobSpec> fullSpecs() {
    using namespace std::chrono_literals;
    const JobSpec full{.name = "n",
                       .command = {"a", "b c"},
                       .directory = "/d",
                       .environment = {"K=v"},
                       .pythonEnvironment = "/venv",
                       .exportUuids = true,
                       .resources = {{0.5, gibibyte}, {2, 3'000'000'000}, 2, "A100", 20 * gibibyte},
                       .timeLimit = 90min,
                       .stopping = {0s, "SIGUSR1", true},
                       .priority = -3,
                       .retries = 2,
                       .held = true,
                       .after = {"7", "s2"},
                       .parameters = {{"fixed", {"a,b"}}, {"x", {"1", "2"}}},
                       .maxParallel = 4,
                       .haltAfter = 0,
                       .workload = "x",
                       .sample = 2,
                       .seed = 7,
                       .objective = {"loss", {}, true, 50},
                       .eventsDirectory = "runs/{x}",
                       .metricPatterns = {"it {step}, cost {cost}"},
                       .freezes = true,
                       .templateName = "t",
                       .longestWait = 8h,
                       .target = "far/node",
                       .onWorkers = true,
                       .workerDirectory = "/there",
                       .cluster = {2,          "gpu",
                                   "lab",      "team",
                                   "img:1",    {"host:/data", "v3io"},
                                   true,       4,
                                   "high",     "a|b",
                                   "mine",     "west",
                                   "gpus",     "pyxis",
                                   "~/logs",   {"--exclusive", "-w n1"},
                                   5min,       {"k=v:NoSchedule"},
                                   {"pool=a"}, {"key"},
                                   "trainer",  "queue",
                                   true,       "spec: {}"},
                       .preemptible = true,
                       .resumeArguments = {"resume=true", "a b"},
                       .beginsAt = TimePoint(std::chrono::days(20'000)),
                       .haltInARow = 3};
    return {full,
            {.command = {"a | b"},
             .shell = true,
             .directory = "/d",
             .resources = {.tpus = 4},
             .objective = {.maximized = "acc"}},
            {.command = {"run.sh", "a b"},
             .directory = "/d",
             .timeLimit = 5min,
             .script = "#!/bin/sh\n#SBATCH -t 5\ntrain\n"},
            {.lines = {"a", "b | c"}, .directory = "/d"}};
}

} // namespace pitwall::test
