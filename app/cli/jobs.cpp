#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/client/report.h"
#include "core/display/job_cells.h"
#include "core/display/summaries.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

constexpr std::size_t widestName = 32;

Row jobRow(const Job& job, const SweepProgress* sweep, const CellContext& context) {
    using enum JobColumns::Column;
    const auto cell = [&](int column) { return cellText(job, sweep, column, context); };
    return {cell(Id), abbreviated(cell(Name), widestName), cell(State), cell(Devices), cell(Time), cell(Note)};
}

class JobsCommand : public Command {
    std::vector<Option> options() override {
        return {{"--expand", &m_expand, "", "A row for each run of a sweep"},
                {"--all", &m_all, "", "Other people's jobs on the clusters too, which JSON always has"},
                {"--unfinished", &m_unfinished, "", "Leave out what has finished"},
                jsonFlag(m_json)};
    }

    int run() override {
        auto jobs = allJobs(client()).orThrow();
        std::erase_if(jobs, [this](const Job& job) { return !job.own && !m_all && !m_json; });
        if (m_json) {
            std::erase_if(jobs, [this](const Job& job) { return m_unfinished && isFinished(job.state); });
            print(displayJson(jobs));
        } else if (jobs.empty()) {
            note("no jobs yet; queue one with: pitwall run -- COMMAND");
        } else {
            const Machine machine = client().call(MachineRequest{}).orThrow();
            printTable(rowsFor(jobs, machine));
            print('\n' + summaryOf(machine.queue) + (machine.simulated ? " · simulated devices" : ""));
        }
        return exitSuccess;
    }

    std::vector<Row> rowsFor(const std::vector<Job>& jobs, const Machine& machine) const {
        std::vector<Row> rows{{"ID", "NAME", "STATE", "DEVICES", "TIME", "NOTE"}};
        for (auto next = jobs.begin(); next != jobs.end();) {
            const Job& job = *next;
            if (!job.sweep || m_expand) {
                if (!m_unfinished || !isFinished(job.state)) {
                    rows.push_back(jobRow(job, nullptr, {machine.devices, machine.time}));
                }
                ++next;
                continue;
            }
            SweepProgress sweep;
            const auto first = next;
            for (; next != jobs.end() && next->sweep == job.sweep; ++next)
                sweep.add(*next);
            const auto last =
                sweep.last ? std::optional(*std::ranges::find(first, next, sweep.last->id, &Job::id)) : std::nullopt;
            if (!m_unfinished || !isFinished(sweep.state())) {
                rows.push_back(jobRow(job, &sweep, {machine.devices, machine.time, last}));
            }
        }
        return rows;
    }

    bool m_expand = false;
    bool m_all = false;
    bool m_unfinished = false;
    bool m_json = false;
};

const Listed<JobsCommand> jobsCommand{20, "jobs", "List the jobs"};

} // namespace
} // namespace pitwall::cli
