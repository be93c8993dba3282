#include "core/bench/report_file.h"

#include "core/base/field_reader.h"
#include "core/base/json_codec.h"
#include "core/bench/scheduler_benchmark.h"
#include "core/input/text_file.h"
#include "core/system/file.h"

namespace pitwall {

PITWALL_JSON_CODEC(BenchReport);

namespace {

void requireKeys(const codec::Parsed& json, const std::vector<const char*>& keys) {
    for (const char* key : keys) {
        if (!json.contains(key))
            refuseField("", fmt::format("it is damaged: it has no '{}'", key));
    }
}

/// Key by key, so that an error can name the one at fault.
template <class T>
T readKeys(const codec::Parsed& json) {
    T value;
    T::describe(value, [&](const char* key, auto& member) {
        const Status read =
            tryCall([&] { return json.contains(key) ? codec::read(json[key], member), Done{} : Done{}; });
        if (!read)
            refuseField("", fmt::format("it is damaged at '{}': {}", key, read.error().message));
    });
    return value;
}

BenchReport fromRay(const codec::Parsed& json) {
    requireKeys(json, {"submission_cost", "ready_cost", "actor_job_cost", "total_num_actors"});
    auto result = readKeys<SchedulerResult>(json);
    constexpr std::int64_t most = 1'000'000'000;
    if (result.actorCount < 1 || result.actorCount > most || result.taskCount.value_or(0) < 0 ||
        result.taskCount > most)
        refuseField("", "it is damaged: its counts of actors and tasks are out of range");
    result.tasksRun = result.actorCount * result.taskCount.value_or(0);
    BenchReport report{.kind = BenchKind::Scheduler, .producer = "Ray", .startedAt = wallClock()};
    summarizeScheduling({result}, report);
    return report;
}

BenchReport fromOurs(const codec::Parsed& json) {
    requireKeys(json, {"schema_version"});
    if (json["schema_version"].is_number() && json["schema_version"] > benchReportVersion)
        refuseField("", fmt::format("it was written by a newer Pitwall (format {}; this one reads up to {})",
                                    json["schema_version"].dump(), benchReportVersion));
    requireKeys(json, {"started_at", "simulated", "measurements"});
    return readKeys<BenchReport>(json);
}

} // namespace

Result<BenchReport> parseReport(std::string_view bytes) {
    return tryCall([&] {
        const std::string text = normalizedText(bytes).orThrow();
        const auto json = tryCall([&] { return codec::parse(text); });
        if (!json)
            refuseField("", trimmed(text).empty() ? "it is empty"
                                                  : "it is cut short, or is not JSON: " + json.error().message);
        if (!json->contains("benchmark") && !json->contains("_runtime"))
            refuseField("",
                        json->contains("exported_at")
                            ? "it is an export of jobs or history, not a benchmark report"
                            : "it is neither a Pitwall benchmark report nor a result of Ray's scheduling benchmark");

        BenchReport report = json->contains("benchmark") ? fromOurs(*json) : fromRay(*json);
        for (Measurement& measurement : report.measurements) {
            if (measurement.samples.empty() || std::ranges::min(measurement.samples) < 0)
                refuseField("", fmt::format("it is damaged: '{}' has no samples, or a negative one",
                                            abbreviated(measurement.name, 60)));
            measurement = std::move(measurement).summarized();
        }
        return report;
    });
}

Result<BenchReport> readReport(const std::string& path) {
    const auto bytes = readFile(path);
    if (!bytes)
        return badInput(bytes.error().message);
    auto report = parseReport(*bytes);
    return report ? report : badInput(fmt::format("Cannot use {}: {}", path, report.error().message));
}

Status writeReport(const std::string& path, const BenchReport& report) {
    return writeAtomically(path, displayJson(report) + '\n');
}

} // namespace pitwall
