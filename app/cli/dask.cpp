#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "app/cli/submission.h"
#include "core/base/field_reader.h"
#include "core/dask/plan.h"
#include "core/display/summaries.h"
#include "core/protocol/cluster_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/system/file.h"
#include "core/system/identity.h"

#include <thread>
#include <unistd.h>

namespace pitwall::cli {
namespace {

class DaskCommand : public Command {
protected:
    Option nameArgument() { return {"NAME", &m_name, "", "The cluster (default: dask)"}; }
    std::string name() const { return m_name.value_or("dask"); }

    void addFields(std::vector<Option>& options, std::span<const DaskField> fields, const std::string& prefix,
                   const char* group) {
        for (const DaskField& field : fields)
            options.push_back(
                {flagOf(prefix + field.key), &m_fields[prefix + field.key], field.valueName, field.help, group});
    }

    std::optional<DaskStatus> find() {
        const auto clusters = client().call(MachineRequest{}).orThrow().daskClusters;
        const auto found = std::ranges::find(clusters, name(), &DaskStatus::name);
        return found == clusters.end() ? std::nullopt : std::optional(*found);
    }

    DaskStatus require() {
        const auto status = find();
        if (!status)
            refuseField("", fmt::format("there is no Dask cluster '{}'; 'pitwall dask list' names them",
                                        abbreviated(name(), 60)));
        return *status;
    }

    std::map<std::string, FieldText> m_fields;

private:
    FieldText m_name;
};

class UpCommand : public DaskCommand {
    std::vector<Option> options() override {
        std::vector<Option> all{
            nameArgument(),
            m_job.option("on", "TARGET", "A Slurm or Kubernetes target (default: this machine)"),
            {"--nthreads", &m_fields["nthreads"], "N", "Threads of each worker (default: 1)"},
            {"--idle-timeout", &m_fields["idle_timeout"], "DURATION",
             "It goes down after this long with no work (default: 1h; 0: never)"},
            m_job.option("python_env", "NAME|DIR", "A conda environment or virtualenv that has Dask"),
            m_job.option("env", "K=V", "Set a variable for both roles"),
            m_job.option("image", "IMAGE", "Kubernetes: the image (default: the target's, or Dask's own)"),
            m_job.option("namespace", "NAME", "Kubernetes: the namespace"),
            m_job.option("mount", "MOUNT", "Kubernetes: as for 'pitwall run'"),
            {"--replace", &m_replace, "", "A role's requests or limits replace those of both whole, GPUs included"},
            {"--dry-run", &m_dryRun, "", "Print the manifests, or the request"},
            {"--no-wait", &m_noWait, "", "Return as soon as the scheduler is queued"}};
        addFields(all, daskSizeFields(), "", "Size");
        addFields(all, daskResourceFields(), "", "For both roles");
        addFields(all, daskResourceFields(), "scheduler_", "For the scheduler");
        addFields(all, daskResourceFields(), "worker_", "For each worker");
        return all;
    }

    std::vector<std::string>* trailingArguments() override { return &m_edit.workerArguments; }
    const char* footer() const override { return "What follows -- is added to each worker's command."; }

    int run() override {
        m_edit.name = name();
        m_edit.job = m_job.edit();
        m_fields["replace"] = m_replace ? FieldText("yes") : std::nullopt;
        for (const auto& [key, value] : m_fields) {
            if (value)
                m_edit.fields[key] = *value;
        }
        const SubmitRequest request{
            randomToken(), {planDask(m_edit, paths(), ownEnvironment()).orThrow()}, ownSubmitter()};
        if (m_dryRun)
            return printDryRun(client(), request), exitSuccess;

        const Submitted submitted = launchDask(client(), request, paths());
        reportWarnings(submitted.warnings);
        return m_noWait ? exitSuccess : awaitAddress(toString(submitted.jobs.front()));
    }

    int awaitAddress(const std::string& scheduler) {
        for (std::string told;; std::this_thread::sleep_for(Duration(200))) {
            const auto status = find();
            if (!status)
                return awaitJobs(client(), {scheduler}), exitFailure;
            if (status->address) {
                note("to connect:");
                for (const std::string& line : split(status->connect.value(), '\n'))
                    writeAll(STDERR_FILENO, "    " + printable(line) + '\n');
                return print(*status->address), exitSuccess;
            }
            if (const auto reason = fetchJob(client(), scheduler).waitingReason;
                reason && std::exchange(told, *reason) != *reason)
                note("its scheduler waits. " + *reason);
        }
    }

    DaskEdit m_edit;
    FieldFlags m_job;
    bool m_replace = false;
    bool m_dryRun = false;
    bool m_noWait = false;
};

class ListDaskCommand : public Command {
    std::vector<Option> options() override { return {jsonFlag(m_json)}; }

    int run() override {
        const auto clusters = client().call(MachineRequest{}).orThrow().daskClusters;
        if (m_json)
            return print(displayJson(clusters)), exitSuccess;
        if (clusters.empty())
            note("there is no Dask cluster; see 'pitwall dask up --help'");
        for (const DaskStatus& status : clusters)
            print(fmt::format("{} on {}: {}{}\n\n{}\n", status.name, status.target, summaryOf(status),
                              status.problem ? ". " + printable(*status.problem) : "",
                              status.connect.value_or("Its scheduler is job " + toString(status.scheduler) + '.')));
        return exitSuccess;
    }

    bool m_json = false;
};

class ScaleCommand : public DaskCommand {
    std::vector<Option> options() override {
        std::vector<Option> all{nameArgument(), {"N", &m_count, "", "The same as --workers"}};
        addFields(all, daskSizeFields(), "", "Options");
        return all;
    }

    int run() override {
        const FieldText workers = m_count ? m_count : m_fields["workers"];
        if (!workers && !m_fields["min_workers"] && !m_fields["max_workers"])
            refuseField("workers", "give it, or --min-workers and --max-workers");
        client()
            .call(ScaleDaskRequest{
                name(), applyEdit(require().size, workers, m_fields["min_workers"], m_fields["max_workers"]).orThrow()})
            .orThrow();
        return exitSuccess;
    }

    FieldText m_count;
};

class DownCommand : public DaskCommand {
    std::vector<Option> options() override { return {nameArgument()}; }

    int run() override {
        const Selection jobs = selectionOf(require().jobs());
        client().call(ControlRequest{JobAction::Kill, jobs}).orThrow();
        client().call(WaitRequest{jobs}).orThrow();
        return exitSuccess;
    }
};

const Listed<UpCommand> daskUpCommand{300, "dask up", "Launch a Dask cluster, here, on Slurm or on Kubernetes"};
const Listed<ListDaskCommand> daskListCommand{310, "dask list", "Show the Dask clusters, and how to connect to them"};
const Listed<ScaleCommand> daskScaleCommand{320, "dask scale", "Change a Dask cluster's number of workers"};
const Listed<DownCommand> daskDownCommand{330, "dask down", "Take a Dask cluster down"};

} // namespace
} // namespace pitwall::cli
