#include "core/bench/round_script.h"

#include "core/base/shell_words.h"
#include "core/bench/reserved_run.h"
#include "core/model/sweep.h"

#include <fmt/ranges.h>

namespace pitwall {

namespace {

// Each time is taken by two clocks: one is fine but can be stepped, and the other counts hundredths of a second.
constexpr std::string_view roundFunction = R"sh(round() {
    read -r since _ </proc/uptime; began=$(date +%s.%N)
    pids= codes= failed=1 port=${MASTER_PORT:-29500}
    for item; do
        MASTER_PORT=$port PET_MASTER_PORT=$port "item_$item" &
        pids="$pids $!" port=$((port + 1))
    done
    for pid in $pids; do
        wait "$pid" && code=0 failed=0 || code=$?
        codes="$codes $code"
    done
    ended=$(date +%s.%N); read -r until _ </proc/uptime
    printf '\n%s %s\n' "$mark" "$began $ended $since $until$codes"
    return $failed
}
)sh";

constexpr double clockAgreementSeconds = 0.5;

/// A variable that differs from run to run may be secret, so it travels in the environment and not in the script.
std::string itemFunction(std::int64_t item, const JobSpec& spec, Environment& environment) {
    const SweepPoint run(spec, 0);
    std::string line = fmt::format("item_{}() {{ env", item);
    for (const std::string& entry : run.variables()) {
        if (entry.starts_with(parameterVariable(""))) {
            line += ' ' + shellQuoted(entry);
        } else if (std::ranges::count(spec.environment, entry) == 0) {
            const std::string carrier = fmt::format("PITWALL_ITEM_{}", environment.size());
            setVariable(environment, carrier, entry);
            line += fmt::format(" \"${}\"", carrier);
        }
    }
    for (const std::string& argument : run.arguments())
        line += ' ' + shellQuoted(argument);
    return line + "; }\n";
}

} // namespace

JobSpec jobForRounds(const JobSpec& spec, const RoundPlan& plan, const std::string& mark) {
    JobSpec job = spec;
    std::string script = fmt::format("mark={}\n{}", mark, roundFunction);
    for (const auto& [item, itemSpec] : plan.items)
        script += itemFunction(item, itemSpec, job.environment);
    script += "status=1\n";
    for (std::size_t index = 0; const auto& round : plan.rounds)
        script += fmt::format("round {}{}\n", fmt::join(round, " "),
                              index++ < plan.warmUps  ? ""
                              : plan.settings.empty() ? " || exit; status=0"
                                                      : " && status=0");
    script += "exit $status\n";

    job.name = abbreviated("Benchmark of " + batchName(spec), maxNameBytes / 4);
    job.command = {"sh", "-c", script};
    job.shell = job.held = false;
    job.retries = 0;
    job.lines.clear();
    job.script.reset();
    job.parameters.clear();
    job.sample = 0;
    job.objective = {};
    job.workload = job.templateName = std::nullopt;
    job.longestWait.reset();
    job.resources.gpuMemoryBytes.reset();
    if (job.timeLimit)
        job.timeLimit = std::min(longestDuration, *job.timeLimit * std::ssize(plan.rounds));
    return job;
}

std::optional<RoundOutcome> readRoundOutcome(const std::vector<std::string>& words) {
    constexpr std::size_t clockWords = 4;
    if (words.size() <= clockWords)
        return std::nullopt;
    const auto span = [&](std::size_t first) {
        const auto from = parseFinite(words[first]);
        const auto to = parseFinite(words[first + 1]);
        return from && to && *to > *from ? std::optional(*to - *from) : std::nullopt;
    };
    const auto fine = span(0);
    const double coarse = span(2).value_or(0.01);
    RoundOutcome outcome{fine && std::abs(*fine - coarse) < clockAgreementSeconds ? *fine : coarse};
    for (std::size_t index = clockWords; index < words.size(); ++index)
        outcome.exitCodes.push_back(static_cast<int>(parseInteger(words[index]).value_or(-1)));
    return outcome;
}

} // namespace pitwall
