#include "core/targets/cluster/job_script.h"

#include "core/base/shell_words.h"
#include "core/model/placeholders.h"
#include "core/targets/cluster/shell.h"
#include "core/targets/cluster/shell_session.h"

#include <algorithm>

namespace pitwall {

std::optional<std::string> mappedDirectory(const Target& target, const JobSpec& spec) {
    if (const auto& named = spec.workerDirectory)
        return named->starts_with('/') || named->starts_with('~') ? *named : "~/" + *named;
    const PathMapping* best = nullptr;
    for (const PathMapping& mapping : target.mappings) {
        const bool fits = mapping.here == "/" || (spec.directory + '/').starts_with(mapping.here + '/');
        if (fits && (!best || mapping.here.size() > best->here.size()))
            best = &mapping;
    }
    return best ? std::optional(best->there + spec.directory.substr(best->here == "/" ? 0 : best->here.size()))
                : std::nullopt;
}

std::string snapshotOnHost(const CodeSnapshot& snapshot) {
    return "~/.pitwall/code/" + snapshot.id();
}

std::string directoryOn(const Target& target, const JobSpec& spec) {
    if (const auto& snapshot = spec.snapshot)
        return target.host ? snapshotOnHost(*snapshot) + spec.directory.substr(snapshot->original.size())
                           : spec.runDirectory();
    const std::string copy =
        fmt::format("~/.pitwall/work/{}-{:08x}", spec.directory.substr(spec.directory.rfind('/') + 1),
                    stableHash(spec.directory) >> 32);
    return mappedDirectory(target, spec).value_or(target.copiesDirectory ? copy : spec.directory);
}

std::optional<std::string> eventsDirectoryOn(const Target& target, const JobSpec& spec, std::int64_t position) {
    if (!spec.eventsDirectory)
        return std::nullopt;
    const std::string named = fillText(*spec.eventsDirectory, SweepPoint(spec, position).bindings());
    return named.starts_with('/') || named.starts_with('~') ? named : directoryOn(target, spec) + '/' + named;
}

Environment variablesOf(const RemoteBatch& submission, const ClusterRun& run) {
    return overlaid(
        overlaid({"PYTHONUNBUFFERED=1", "TTY_COMPATIBLE=1"}, SweepPoint(submission.spec, run.position).variables()),
        {"PITWALL_JOB_ID=" + toString(run.id), fmt::format("PITWALL_ATTEMPT={}", run.attempt)});
}

std::vector<std::string> argumentsForAnyAttempt(const JobSpec& spec, const SweepPoint& run) {
    if (spec.resumeArguments.empty())
        return run.arguments();
    const auto scriptFor = [&](int attempt) {
        return run.usesShell() ? "eval " + shellQuoted(run.arguments(attempt).back())
                               : "exec " + quotedWords(run.arguments(attempt));
    };
    return {run.usesShell() ? "/bin/bash" : "/bin/sh", "-c",
            fmt::format(R"(if [ "$PITWALL_ATTEMPT" -gt 1 ]; then {}; else {}; fi)", scriptFor(2), scriptFor(1))};
}

std::vector<std::string> argumentsOnCluster(const JobSpec& spec, const SweepPoint& run) {
    return spec.terminal ? placeholderCommand() : argumentsForAnyAttempt(spec, run);
}

std::string exportLines(const Environment& variables) {
    std::string lines;
    for (const std::string& entry : variables)
        lines += "export " + shellQuoted(entry) + '\n';
    return lines;
}

std::string quotedWords(const std::vector<std::string>& words) {
    std::vector<std::string> quoted;
    std::ranges::transform(words, std::back_inserter(quoted), shellQuoted);
    return join(quoted, " ");
}

std::string preamble(const Target& target, const std::optional<std::string>& directory) {
    std::string lines = directory ? fmt::format("cd -- {} || exit\n", quotedPath(*directory)) : "";
    if (target.setup)
        lines += fmt::format("{{\n{}\n}} || exit\n", *target.setup);
    return lines;
}

JobSpec withoutSecrets(JobSpec spec) {
    for (std::string& entry : spec.environment) {
        const auto words = split(lowercased(variableName(entry)), '_');
        const auto isTelling = [](const std::string& word) {
            return std::ranges::any_of(std::array{"key", "token", "secret", "password", "passwd", "credentials"},
                                       [&](const char* sign) { return word.ends_with(sign); });
        };
        if (std::ranges::any_of(words, isTelling))
            entry = std::string(variableName(entry)) + "=***";
    }
    return spec;
}

} // namespace pitwall
