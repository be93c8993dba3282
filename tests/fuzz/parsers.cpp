// One libFuzzer target for every parser of our own. The first byte picks which.

#include "core/base/shell_words.h"
#include "core/health/failure_cause.h"
#include "core/input/command_list.h"
#include "core/input/job_warnings.h"
#include "core/input/parameter_text.h"
#include "core/logs/terminal_screen.h"
#include "core/model/script_request.h"
#include "core/model/sweep.h"
#include "core/protocol/submission_messages.h"
#include "core/system/file.h"
#include "core/system/frame.h"
#include "core/targets/cluster/sampler.h"
#include "core/targets/slurm/node_text.h"
#include "core/targets/slurm/run_record.h"
#include "core/training/training_log.h"
#include "tests/support/event_writer.h"

#include <sys/mman.h>

#include <cstdlib>

#include <fmt/format.h>

using namespace pitwall;

namespace {

void require(bool holds) {
    if (!holds)
        std::abort();
}

void frames(std::string_view text) {
    FrameReader reader;
    reader.append(text);
    while (const auto frame = reader.next()) {
        if (const auto request = frame->as<SubmitRequest>())
            require(static_cast<bool>(decode<SubmitRequest>(encode(*request))));
    }
}

void quantities(std::string_view text) {
    if (const auto bytes = parseBytes(text))
        require(*parseBytes(bytesText(*bytes)) == *bytes);
    // Above that, a double no longer holds every thousandth.
    if (const auto cpus = parseCpus(text); cpus && *cpus < 1e12)
        require(*parseCpus(fmt::format("{:.3f}", *cpus)) == *cpus);
}

void durations(std::string_view text) {
    if (const auto duration = parseDuration(text))
        require(*parseDuration(durationText(*duration)) == *duration);
}

void logs(std::string_view text) {
    TerminalScreen screen;
    screen.write(text, 0);
    for (const LogRow& row : screen.rows())
        require(isValidUtf8(row.text()));
}

void slurm(std::string_view text) {
    const std::string fields = join(split(text, '|'), slurmSeparator());
    parseQueue({}, fields);
    parseNodes({}, fields);
    parseAllocations({}, text);
    parseGpus(text);
    expandHostList(text);
    parseSamplerLine(std::string(text));
    expandTaskIds(std::string(text));
    Job job;
    RunRecord('=' + std::string(text)).complete(job, std::nullopt);
    (void)tryCall([&] { return ScriptRequest("#SBATCH " + std::string(text)); });
}

void commands(std::string_view text) {
    (void)parseCommandLine(text);
    (void)parseCommandList(text);
    const JobSpec spec{.command = {std::string(text)}, .shell = true, .resources = {.gpus = 1}};
    (void)warningsFor(spec);
    (void)SweepPoint(spec, 0).name();
    require(SweepPoint(spec, 0).arguments().back().size() >= text.size());
}

void failures(std::string_view text) {
    const Cause cause = explainFailure({.exitCode = 1, .lastRows = split(text, '\n')});
    require(isValidUtf8(cause.sentence) && std::ranges::all_of(cause.evidence, isValidUtf8));
}

void sweeps(std::string_view text) {
    // A longer one could ask for half a million values.
    (void)parseSweepValues(text.substr(0, 12));
}

void trainingLogs(std::string_view text) {
    std::vector<MetricPattern> patterns;
    if (const auto pattern = MetricPattern::parse(text.substr(0, text.find('\n'))))
        patterns.push_back(*pattern);
    TrainingLog log(patterns,
                    [](std::string_view name, std::int64_t step, double) { require(name.size() < 1024 && step >= 0); });
    log.feed(text.substr(0, text.size() / 2));
    log.feed(text.substr(text.size() / 2));
    log.finish();
    require(log.progress().value_or(TrainingProgress()).step >= 0);
}

/// Once as it is, and once behind true checksums, which a fuzzer would never guess.
void eventFiles(std::string_view text) {
    for (const std::string& bytes : {std::string(text), test::eventRecord(std::string(text))}) {
        const Fd memory(memfd_create("events", 0));
        writeAll(memory.get(), bytes);
        EventFile file;
        file.read(memory.get(), gibibyte, [](std::string_view tag, const MetricPoint&) { require(!tag.empty()); });
        require(file.offset() <= std::ssize(bytes));
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    constexpr std::array parsers{frames,   quantities, durations, logs,         slurm,
                                 commands, failures,   sweeps,    trainingLogs, eventFiles};
    if (size > 0)
        parsers.at(static_cast<unsigned char>(data[0] - '0') % parsers.size())({data + 1, size - 1});
    return 0;
}
