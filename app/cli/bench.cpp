#include "app/cli/bench_reports.h"
#include "app/cli/command.h"
#include "app/cli/interruption.h"
#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/bench/device_benchmark.h"
#include "core/bench/job_benchmark.h"
#include "core/bench/report_file.h"
#include "core/bench/report_history.h"
#include "core/bench/scheduler_benchmark.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/system/identity.h"

#include <unistd.h>

namespace pitwall::cli {
namespace {

class BenchCommand : public Command {
    std::vector<Option> options() final {
        auto all = ownOptions();
        all.push_back({"--output", &m_output, "FILE", "Write the report there, as well as to the history"});
        all.push_back(jsonFlag(m_json));
        return all;
    }

    int run() final {
        std::vector<std::string> files;
        for (const FieldText& file : {m_output, extraOutput()}) {
            // An hour's run should not end in a mistyped folder.
            if (file && (isDirectory(*file) ||
                         access(parentDirectory(absolutePath(*file, currentDirectory())).c_str(), W_OK) != 0))
                refuseField("", fmt::format("cannot write a report to {}", abbreviated(*file, 200)));
            if (file)
                files.push_back(*file);
        }

        const Submitter submitter = ownSubmitter();
        const Interruption interruption;
        std::string lastSaid;
        const BenchReport report = measure(
            {client(), paths(), submitter, interruption.token(), [&](const std::string& text, std::optional<double>) {
                 if (std::exchange(lastSaid, text) != text)
                     note(text);
             }});

        const auto id = ReportHistory(paths()).add(report);
        note(id ? "kept as " + *id : id.error().message);
        for (const std::string& file : files)
            writeReport(file, report).orThrow();
        printReport(report, m_json);
        return report.error ? exitFailure : exitSuccess;
    }

    virtual std::vector<Option> ownOptions() = 0;
    virtual BenchReport measure(const BenchContext& context) = 0;
    virtual FieldText extraOutput() const { return std::nullopt; }

    FieldText m_output;
    bool m_json = false;
};

class JobCommand : public BenchCommand {
    std::vector<Option> ownOptions() override {
        std::vector<Option> all{
            {"--job", &m_like, "ID", "Benchmark what this job or sweep ran", "Benchmark"},
            {"--rounds", &m_options.rounds, "N", "Timed rounds (default: 10)", "Benchmark"},
            {"--concurrency", &m_options.concurrency, "N", "Runs that start together in a round (default: 1)",
             "Benchmark"},
            {"--dataset", &m_options.dataset, "FILE", "A JSON list of the parameters to draw from (default: the sweep)",
             "Benchmark"},
            {"--each", &m_options.comparesSettings, "",
             "A result for each setting of the sweep or dataset, not one for their mix", "Benchmark"},
            {"--seed", &m_options.seed, "N", "For the draws (default: 0)", "Benchmark"},
            {"--no-warm-up", &m_options.skipsWarmUp, "", "Leave out the untimed first run", "Benchmark"}};
        std::ranges::move(
            m_job.optionsWithout({"--after", "--gpu-mem", "--halt-after", "--hold", "--longest-wait", "--max-parallel",
                                  "--on-workers", "--retries", "--worker-cwd", "--seed", "--minimize", "--maximize",
                                  "--early-stop", "--first-rung", "--events-dir", "--metric-pattern"}),
            std::back_inserter(all));
        return all;
    }

    std::vector<std::string>* trailingArguments() override { return &m_job.command; }

    BenchReport measure(const BenchContext& context) override {
        const auto specs = m_like ? std::vector{m_job.appliedTo(client().call(SpecRequest{*m_like}).orThrow())}
                                  : m_job.specs(client());
        if (specs.size() != 1)
            refuseField("file", "a benchmark takes a file with one job");
        const auto original =
            m_like ? std::optional(client().call(ShowRequest{{*m_like}}).orThrow().jobs.front().id) : std::nullopt;
        if (runCount(specs.front()) > 1 && !m_options.comparesSettings)
            note("the sweep's settings are mixed into one result; --each compares them");
        return JobBenchmark::plan(specs.front(), m_options, original).orThrow().run(context);
    }

    FieldText m_like;
    JobOptions m_job;
    JobBenchmarkOptions m_options;
};

class SchedulerCommand : public BenchCommand {
    std::vector<Option> ownOptions() override {
        return {{"--total-num-actors", &m_options.actors, "N", "Submitters, each a process", "Options", true},
                {"--num-actors-per-nodes", &m_options.actorsPerNode, "N", "How many fit on a node; this machine is one",
                 "Options", true},
                {"--total-num-task", &m_options.tasks, "N", "Tasks that each actor submits (default: none)"},
                {"--num-cpu-per-task", &m_options.cpusPerTask, "X", "(default: the CPUs divided by the tasks)"},
                {"--task-duration-s", &m_options.taskSeconds, "X", "How long a task sleeps (default: 1)"},
                {"--repeat", &m_options.repeat, "N", "Run it N times; from 4 on, noise can be judged (default: 1)"}};
    }

    BenchReport measure(const BenchContext& context) override {
        return SchedulerBenchmark::plan(m_options, client().call(MachineRequest{}).orThrow()).orThrow().run(context);
    }

    FieldText extraOutput() const override { return ownVariable("TEST_OUTPUT_JSON"); }

    SchedulerBenchmarkOptions m_options;
};

class DeviceCommand : public BenchCommand {
    std::vector<Option> ownOptions() override {
        return {{"--gpus", &m_options.gpus, "LIST", "Numbers or UUIDs, like 0,1 (default: all that take jobs)"},
                {"--burn-in", &m_options.burnIn, "DURATION",
                 "At full load, with every result checked (default: 30s; 0: none)"}};
    }

    BenchReport measure(const BenchContext& context) override {
        return DeviceBenchmark::plan(m_options, client().call(MachineRequest{}).orThrow()).orThrow().run(context);
    }

    DeviceBenchmarkOptions m_options;
};

const Listed<JobCommand> benchJobCommand{400, "bench job", "Measure a command's throughput on reserved devices"};
const Listed<SchedulerCommand> benchSchedulerCommand{410, "bench scheduler",
                                                     "Measure the queue, as Ray's scheduling benchmark does"};
const Listed<DeviceCommand> benchDeviceCommand{420, "bench device", "Measure and verify the GPUs"};

} // namespace
} // namespace pitwall::cli
