#include "core/client/run_comparison.h"

#include "core/base/shell_words.h"
#include "core/base/text.h"
#include "core/code/code_diff.h"
#include "core/display/results.h"
#include "core/input/job_edit.h"
#include "core/protocol/submission_messages.h"
#include "core/system/identity.h"

#include <set>

namespace pitwall {
namespace {

void addDifferences(RunComparison& comparison, const char* group, const Bindings& first, const Bindings& second) {
    Bindings names = first;
    names.insert(second.begin(), second.end());
    for (const auto& [name, value] : names) {
        RunComparison::Difference difference{group, name};
        if (first.contains(name))
            difference.first = first.at(name);
        if (second.contains(name))
            difference.second = second.at(name);
        if (difference.first != difference.second)
            comparison.differences.push_back(std::move(difference));
    }
}

Bindings commandOf(const Job& job) {
    return {{"command", commandText(job.command, job.shell)},
            {"cwd", job.directory},
            {"env", join(job.variableNames, " ")}};
}

/// Every option that is one line of text, by its key in a job file.
Bindings optionsOf(const Job& job, const JobSpec& spec) {
    Bindings options;
    for (const auto& [key, value] : editFor(spec).values) {
        if (std::holds_alternative<std::string>(value) && !isAmong(key, {"command", "cwd", "name"}))
            options[key] = std::get<std::string>(value);
    }
    if (job.attempts && !job.attempts->empty() && job.attempts->back().hardware)
        options["hardware"] = job.attempts->back().hardware.value_or("");
    return options;
}

Bindings codeOf(const Job& job) {
    Bindings code{{"frozen", job.code.frozen ? "yes" : "no"}};
    if (job.code.commit)
        code["commit"] = *job.code.commit;
    if (job.code.edits)
        code["edits"] =
            (job.code.editedFiles ? counted(*job.code.editedFiles, "file") + ", " : "") + job.code.edits->substr(0, 7);
    return code;
}

Bindings metricsOf(const Job& job) {
    Bindings metrics;
    for (const auto& [name, value] : job.training.metrics)
        metrics[name] = value.text();
    return metrics;
}

} // namespace

Result<RunComparison> compareRuns(Client& client, const Job& first, const Job& second) {
    return tryCall([&] {
        const JobSpec firstSpec = client.call(SpecRequest{toString(first.id)}).orThrow();
        const JobSpec secondSpec = client.call(SpecRequest{toString(second.id)}).orThrow();
        RunComparison comparison{first.id, second.id};
        addDifferences(comparison, "parameters", settingsOf(first), settingsOf(second));
        addDifferences(comparison, "command", commandOf(first), commandOf(second));
        // Their values may be secret.
        for (const std::string& entry : firstSpec.environment) {
            if (lookUp(secondSpec.environment, variableName(entry)) &&
                std::ranges::count(secondSpec.environment, entry) == 0)
                comparison.differences.push_back(
                    {"command", std::string(variableName(entry)), "(one value)", "(another)"});
        }
        addDifferences(comparison, "resources", optionsOf(first, firstSpec), optionsOf(second, secondSpec));
        addDifferences(comparison, "code", codeOf(first), codeOf(second));
        addDifferences(comparison, "metrics", metricsOf(first), metricsOf(second));

        CodeDiff diff = diffCode({first.code, first.directory, firstSpec.snapshot},
                                 {second.code, second.directory, secondSpec.snapshot}, ownEnvironment());
        comparison.patch = std::move(diff.patch);
        comparison.patchNote = std::move(diff.note);
        return comparison;
    });
}

} // namespace pitwall
