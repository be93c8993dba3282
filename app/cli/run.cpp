#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "app/cli/submission.h"
#include "core/system/identity.h"

namespace pitwall::cli {
namespace {

class RunCommand : public Command {
    std::vector<Option> options() override {
        auto all = m_job.options();
        all.push_back({"--wait", &m_wait, "", "Return when it has finished, with status 1 if it failed"});
        all.push_back({"--dry-run", &m_dryRun, "", "Print the request as JSON, or what its cluster would get"});
        all.push_back(jsonFlag(m_json));
        return all;
    }

    std::vector<std::string>* trailingArguments() override { return &m_job.command; }

    int run() override {
        SubmitRequest request{randomToken(), m_job.specs(client()), ownSubmitter()};
        if (m_dryRun) {
            printDryRun(client(), std::move(request));
            return exitSuccess;
        }

        const Submitted submitted = client().call(request).orThrow();
        reportSubmission(submitted, m_json);
        if (submitted.gpuCount > 0 && std::ranges::none_of(request.specs, &JobSpec::usesDevices) &&
            !m_job.namesGpuCount())
            note(fmt::format("the job gets no GPU; this machine has {}, so add --gpus N if it needs any",
                             submitted.gpuCount));
        return m_wait ? awaitJobs(client(), selectionOf(submitted.jobs)) : exitSuccess;
    }

    JobOptions m_job;
    bool m_wait = false;
    bool m_dryRun = false;
    bool m_json = false;
};

const Listed<RunCommand> runCommand{10, "run", "Queue a job or a sweep, and print the ids"};

} // namespace
} // namespace pitwall::cli
