#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/text.h"
#include "core/client/run_comparison.h"

namespace pitwall::cli {
namespace {

class DiffCommand : public Command {
    std::vector<Option> options() override { return {requiredArgument("ID", &m_ids, "Two jobs"), jsonFlag(m_json)}; }

    int run() override {
        if (m_ids.size() != 2)
            throw ErrorException(badInput("name two jobs"));
        const Job first = fetchJobWithMetrics(client(), m_ids.front());
        const RunComparison comparison =
            compareRuns(client(), first, fetchJobWithMetrics(client(), m_ids.back())).orThrow();
        if (m_json) {
            print(displayJson(comparison));
            return exitSuccess;
        }
        std::vector<Row> rows{{"", "", "JOB " + toString(comparison.first), "JOB " + toString(comparison.second)}};
        for (const auto& [group, name, ofFirst, ofSecond] : comparison.differences)
            rows.push_back({group, name, ofFirst.value_or("–"), ofSecond.value_or("–")});
        if (rows.size() > 1)
            printTable(rows);
        else
            print("Their parameters, commands, resources and metrics are the same.");
        if (comparison.patch > "") {
            std::vector<std::string> lines = split(trimmed(comparison.patch.value_or("")), '\n');
            std::ranges::transform(lines, lines.begin(), printable);
            print('\n' + join(lines, "\n"));
        }
        if (comparison.patchNote)
            note(*comparison.patchNote);
        return exitSuccess;
    }

    Selection m_ids;
    bool m_json = false;
};

const Listed<DiffCommand> diffCommand{46, "diff", "Compare two jobs: parameters, command, resources and code"};

} // namespace
} // namespace pitwall::cli
