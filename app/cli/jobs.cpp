#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/client/job_listing.h"
#include "core/display/job_cells.h"
#include "core/display/summaries.h"
#include "core/protocol/machine_messages.h"

#include <deque>

namespace pitwall::cli {
namespace {

constexpr std::size_t widestName = 32;

using Columns = std::vector<std::pair<JobColumns::Column, std::string>>;

Columns columnsFor(bool isWide) {
    using enum JobColumns::Column;
    Columns columns{{Id, "ID"}, {Name, "NAME"}, {State, "STATE"}, {Devices, "DEVICES"}, {Time, "TIME"}};
    if (isWide)
        columns.insert(columns.end(), {{TimeLimit, "LIMIT"},
                                       {Owner, "OWNER"},
                                       {Gpus, "GPUS"},
                                       {Partition, "PARTITION"},
                                       {IdOnTarget, "ID THERE"}});
    columns.emplace_back(Note, "NOTE");
    return columns;
}

/// Oldest first.
std::vector<std::string_view> linesOf(const Listing& listed) {
    std::vector<std::string_view> lines;
    for (std::string_view rest : listed.lines) {
        while (!rest.empty()) {
            const std::string_view line = rest.substr(0, rest.find('\n'));
            lines.push_back(line);
            rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        }
    }
    std::ranges::reverse(lines);
    return lines;
}

void printJobs(const Listing& listed, const Machine& machine, const Columns& columns) {
    std::deque<std::string> texts;
    std::vector<std::string_view> cells;
    const auto lines = linesOf(listed);
    cells.reserve((1 + listed.rows.size() + lines.size()) * columns.size());
    for (const auto& [column, heading] : columns)
        cells.push_back(heading);
    const auto addName = [&](std::string_view name) {
        cells.push_back(
            name.size() <= widestName ? name : std::string_view(texts.emplace_back(abbreviated(name, widestName))));
    };
    const auto addJob = [&](const Job& job, const SweepProgress* sweep, const CellContext& context) {
        for (const auto& [column, heading] : columns) {
            const std::string_view text = texts.emplace_back(printable(cellText(job, sweep, column, context)));
            column == JobColumns::Name ? addName(text) : cells.push_back(text);
        }
    };
    auto row = listed.rows.begin();
    const auto addRowsBefore = [&](std::optional<JobId> line) {
        for (; row != listed.rows.end() && (!line || (!isForeign(firstJobOf(*row).id) && firstJobOf(*row).id < line));
             ++row) {
            const auto* sweep = std::get_if<FoldedSweep>(&*row);
            const SweepProgress progress = sweep ? sweep->progress() : SweepProgress();
            addJob(firstJobOf(*row), sweep ? &progress : nullptr,
                   {machine.devices, machine.time, sweep ? sweep->last : std::nullopt});
        }
    };
    for (std::string_view line : lines) {
        if (row != listed.rows.end())
            addRowsBefore(parseJobId(line.substr(0, line.find('\t'))));
        for (const auto& [column, heading] : columns) {
            const std::string_view cell = line.substr(0, line.find('\t'));
            column == JobColumns::Name ? addName(cell) : cells.push_back(cell);
            line.remove_prefix(std::min(cell.size() + 1, line.size()));
        }
    }
    addRowsBefore(std::nullopt);
    printCells(cells, columns.size());
}

std::string stateNames() {
    constexpr auto names = enumNames(JobState{});
    return join({names.begin(), names.end()}, ", ");
}

class JobsCommand : public Command {
    std::vector<Option> options() override {
        return {{"--expand", &m_expand, "", "A row for each run of a sweep"},
                {"--all", &m_all, "", "Other people's jobs on the clusters too, which JSON always has"},
                {"--wide", &m_wide, "", "Add the time limit, owner, GPUs, partition and the cluster's own id"},
                {"--unfinished", &m_unfinished, "", "Leave out what has finished"},
                {"--state", &m_states, "STATE,...", "Only jobs in these states: " + stateNames()},
                {"--since", &m_since, "DURATION", "Only jobs that were submitted or have finished within this time"},
                {"--match", &m_words, "WORDS",
                 "Only jobs with all of these in their name, command, parameters, "
                 "template, target or note"},
                {"--starred", &m_starred, "", "Only jobs with a star"},
                {"--limit", &m_limit, "N", "Only the newest N rows"},
                jsonFlag(m_json)};
    }

    int run() override {
        ListQuery query{{states(), since(), words(), m_starred}, limit(), !m_json && !m_expand, m_all || m_json};
        if (m_json && !query.limit) {
            writeJobs(client(), query.filter, {}, "", printPart);
            print("");
            return exitSuccess;
        }
        const Columns columns = columnsFor(m_wide);
        if (!m_json)
            std::ranges::transform(columns, std::back_inserter(query.columns.emplace()), &Columns::value_type::first);
        auto listed = listJobs(client(), query).orThrow();
        if (m_json) {
            print(displayJson(jobsIn(std::move(listed.rows))));
        } else if (listed.isEmpty() && (m_states || m_since || m_words || m_starred)) {
            note("no job matches");
        } else if (listed.isEmpty() && listJobs(client(), {.limit = 1, .includesOthers = m_all}).orThrow().isEmpty()) {
            note("no jobs yet; queue one with: pitwall run -- COMMAND");
            if (const auto advice = paths().otherHostsAdvice())
                note(*advice);
        } else {
            const Machine machine = client().call(MachineRequest{}).orThrow();
            printJobs(listed, machine, columns);
            print('\n' + summaryOf(machine.queue) + (machine.simulated ? " · simulated devices" : ""));
        }
        return exitSuccess;
    }

    std::vector<JobState> states() const {
        std::vector<JobState> chosen;
        if (!m_states && !m_unfinished)
            return chosen;
        for (const std::string& name : split(m_states.value_or(stateNames()), ',')) {
            const auto state = enumNamed<JobState>(lowercased(trimmed(name)));
            if (!state) {
                throw ErrorException(badInput(
                    fmt::format("'{}' is not a state; they are: {}", abbreviated(name, 40), stateNames()), "state"));
            }
            if (!m_unfinished || !isFinished(*state))
                chosen.push_back(*state);
        }
        if (chosen.empty())
            throw ErrorException(badInput("it names only finished states, which --unfinished leaves out", "state"));
        return chosen;
    }

    std::optional<TimePoint> since() const {
        const auto age = readDuration(m_since, "since");
        return age ? std::optional(wallClock() - *age) : std::nullopt;
    }

    std::vector<std::string> words() const {
        auto all = split(printable(m_words.value_or("")), ' ');
        std::erase(all, "");
        if (m_words && all.empty())
            throw ErrorException(badInput("give at least one word", "match"));
        return all;
    }

    std::optional<std::size_t> limit() const {
        if (!m_limit)
            return std::nullopt;
        const auto count = parseInteger(trimmed(*m_limit));
        if (!count || *count < 1) {
            throw ErrorException(
                badInput(fmt::format("'{}' is not a whole number of 1 or more", abbreviated(*m_limit, 40)), "limit"));
        }
        return static_cast<std::size_t>(*count);
    }

    bool m_expand = false;
    bool m_all = false;
    bool m_wide = false;
    bool m_starred = false;
    bool m_unfinished = false;
    FieldText m_states;
    FieldText m_since;
    FieldText m_words;
    FieldText m_limit;
    bool m_json = false;
};

const Listed<JobsCommand> jobsCommand{20, "jobs", "List the jobs"};

} // namespace
} // namespace pitwall::cli
