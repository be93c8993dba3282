#include "app/cli/interruption.h"
#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "app/cli/submission.h"
#include "core/client/job_links.h"
#include "core/client/terminal_client.h"
#include "core/display/job_notes.h"
#include "core/model/interactive.h"
#include "core/system/identity.h"

#include <unistd.h>

namespace pitwall::cli {
namespace {

class TerminalCommand : public Command {
    std::vector<Option> options() override {
        std::vector<Option> all{
            {"--job", &m_id, "ID", "Attach to a shell again, or open a terminal inside any running job"},
            {"--quiet", &m_isQuiet, "", "Say nothing but errors"}};
        std::ranges::move(m_job.optionsForOneRun(), std::back_inserter(all));
        return all;
    }

    std::vector<std::string>* trailingArguments() override { return &m_job.command; }

    const char* footer() const override {
        return "It runs your shell, or the command after --, and exits with that one's status. On this machine and on\n"
               "SSH hosts, Ctrl+] or a closed terminal leaves it running.";
    }

    int run() override {
        if (const JobEdit given = m_job.changes(); m_id && given.values.size() > 1 + given.values.count("command"))
            throw ErrorException(badInput("the job has its resources already, so it takes only a command", "job"));
        // It reads the umask, which must be done before there is another thread.
        const auto submission = m_id ? std::nullopt : std::optional(newShell());
        const Interruption interruption;
        const std::string id = m_id ? *m_id : submit(*submission);
        const auto job = awaitStart(client(), id, interruption.token(), m_isQuiet ? nullptr : waitingReporter());
        if (!job && !m_id)
            client().call(ControlRequest::kill({id}, {})).orThrow();
        if (!job)
            return exitFailure;
        if (isFinished(job->state))
            throw ErrorException(
                failure(fmt::format("Job {} has ended ({}). {}", id, nameOf(job->state), noteOn(*job))));

        const auto command = m_id ? m_job.command : std::vector<std::string>();
        const auto access = client().call(TerminalRequest{job->id, command, terminalType()});
        if (!access && !m_id)
            client().call(ControlRequest::kill({id}, {})).orThrow();
        const bool isOwn = job->terminal && command.empty();
        if (access && isOwn && !access->endsJob && terminalType())
            say(fmt::format("job {}; {} leaves it running", id, detachKeyName));
        const auto status = useTerminal(Result(access).orThrow(), interruption.token());
        return isOwn ? leave(job->id, status, *access) : status.value_or(exitFailure);
    }

    static std::optional<std::string> terminalType() {
        return isatty(STDIN_FILENO) == 1 ? std::optional(ownVariable("TERM").value_or("xterm")) : std::nullopt;
    }

    SubmitRequest newShell() {
        JobSpec spec = asShell(m_job.specOf(client(), {std::string(usersShell)}));
        // Nothing else of this environment goes to another machine.
        if (spec.target && !lookUp(spec.environment, "TERM"))
            setVariable(spec.environment, "TERM", terminalType().value_or("dumb"));
        return {randomToken(), {std::move(spec)}, ownSubmitter()};
    }

    std::string submit(const SubmitRequest& request) {
        const Submitted submitted = client().call(request).orThrow();
        reportWarnings(submitted.warnings);
        return toString(submitted.jobs.at(0));
    }

    /// It returns once the devices are free, unless the shell goes on.
    int leave(JobId job, std::optional<int> status, const TerminalAccess& access) {
        const std::string id = toString(job);
        const bool hasExited = status && (access.address || access.endsJob || *status != wasLeft);
        // A broken connection has a status too, and leaves the job waiting for its session to end.
        for (const Duration deadline = steadyClock() + std::chrono::seconds(20);
             hasExited && steadyClock() < deadline && !isFinished(fetchJob(client(), id).state);)
            usleep(20'000);
        if (isFinished(fetchJob(client(), id).state))
            return status.value_or(exitFailure);
        if (access.endsJob)
            client().call(ControlRequest::kill({id}, {})).orThrow();
        else
            say(fmt::format("job {0} goes on, and keeps its devices; 'pitwall shell --job {0}' attaches again", id));
        return hasExited ? *status : access.endsJob ? exitFailure : wasLeft;
    }

    void say(const std::string& text) const {
        if (!m_isQuiet)
            note(text);
    }

    /// As ssh has it for a connection that has ended, which for a shell on an SSH host means the same.
    static constexpr int wasLeft = 255;

    JobOptions m_job;
    FieldText m_id;
    bool m_isQuiet = false;
};

const Listed<TerminalCommand> terminalCommand{12, "shell", "Wait for devices, and get a terminal on them"};

} // namespace
} // namespace pitwall::cli
