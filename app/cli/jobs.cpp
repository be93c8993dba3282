#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/client/report.h"
#include "core/model/sweep_progress.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

constexpr std::size_t widestName = 32;

std::string timeText(std::optional<Duration> time) {
    return time ? formatDuration(*time) : "";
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
            print('\n' + machine.queue.text() + (machine.simulated ? " · simulated devices" : ""));
        }
        return exitSuccess;
    }

    std::vector<Row> rowsFor(const std::vector<Job>& jobs, const Machine& machine) const {
        std::vector<Row> rows{{"ID", "NAME", "STATE", "DEVICES", "TIME", "NOTE"}};
        for (auto next = jobs.begin(); next != jobs.end();) {
            const Job& job = *next;
            if (!job.sweep || m_expand) {
                if (!m_unfinished || !isFinished(job.state)) {
                    rows.push_back({toString(job.id), abbreviated(job.name, widestName), std::string(nameOf(job.state)),
                                    placementText(job, machine.devices), timeText(job.elapsed(machine.time)),
                                    job.note()});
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
                rows.push_back({toString(*job.sweep), abbreviated(job.sweepName.value_or(""), widestName),
                                std::string(nameOf(sweep.state())), deviceNumbers(sweep.devices, machine.devices),
                                timeText(sweep.elapsed(machine.time)), sweep.note(last)});
            }
        }
        return rows;
    }

    bool m_expand = false;
    bool m_all = false;
    bool m_unfinished = false;
    bool m_json = false;
};

} // namespace

CommandPointer jobsCommand() {
    return std::make_unique<JobsCommand>();
}

} // namespace pitwall::cli
