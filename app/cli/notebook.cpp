#include "app/cli/interruption.h"
#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "app/cli/submission.h"
#include "core/client/job_links.h"
#include "core/model/interactive.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"

namespace pitwall::cli {
namespace {

class NotebookCommand : public Command {
    std::vector<Option> options() override {
        std::vector<Option> all{{"--job", &m_id, "ID", "Open a notebook that is queued or running already"},
                                {"--no-browser", &m_onlyPrints, "", "Only print its address"}};
        std::ranges::move(m_job.optionsForOneRun(), std::back_inserter(all));
        return all;
    }

    std::vector<std::string>* trailingArguments() override { return &m_job.command; }

    const char* footer() const override {
        return "It runs 'jupyter lab', or the Jupyter command after --, and prints its address with its token.";
    }

    int run() override {
        if (m_id && m_job.changes().values.size() > 1)
            throw ErrorException(badInput("the notebook has its command and resources already", "job"));
        if (!m_id) {
            const JobSpec spec = asNotebook(m_job.specOf(client(), {"jupyter", "lab"}), randomToken());
            const Submitted submitted = client().call(SubmitRequest{randomToken(), {spec}, ownSubmitter()}).orThrow();
            reportWarnings(submitted.warnings);
            m_id = toString(submitted.jobs.at(0));
            note(fmt::format("the notebook is job {0}; 'pitwall kill {0}' ends it", *m_id));
        }
        sayWhenInterrupted(fmt::format("only the wait has ended; 'pitwall notebook --job {}' goes on with it", *m_id));
        const std::string address = awaitNotebook(client(), *m_id, {}, waitingReporter()).value();
        print(address);
        const Environment environment = ownEnvironment();
        if (!m_onlyPrints && (ownVariable("DISPLAY") || ownVariable("WAYLAND_DISPLAY")))
            (void)spawnDetached({.program = "/bin/sh",
                                 .arguments = {"sh", "-c", R"(xdg-open "$0" &)", addressForBrowser(paths(), address)},
                                 .environment = environment});
        return exitSuccess;
    }

    JobOptions m_job;
    FieldText m_id;
    bool m_onlyPrints = false;
};

const Listed<NotebookCommand> notebookEntry{14, "notebook", "Start Jupyter on reserved devices, and open it"};

} // namespace
} // namespace pitwall::cli
