#include "app/cli/interruption.h"
#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "app/cli/submission.h"
#include "core/client/job_links.h"
#include "core/client/terminal_client.h"
#include "core/display/job_notes.h"
#include "core/model/interactive.h"
#include "core/process/terminal_holder.h"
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
        const auto command = m_id ? guestCommand() : std::vector<std::string>();
        // It reads the umask, which must be done before there is another thread.
        const auto submission = m_id ? std::nullopt : std::optional(newShell());
        const Interruption interruption;
        const std::string id = m_id ? *m_id : submit(*submission);
        const auto job = awaitTurn(id, interruption.token());
        if (!job && !m_id)
            client().call(ControlRequest::kill({id}, {})).orThrow();
        if (!job)
            return exitFailure;
        if (isFinished(job->state))
            throw ErrorException(
                failure(fmt::format("Job {} has ended ({}). {}", id, nameOf(job->state), noteOn(*job))));

        const auto access = client().call(TerminalRequest{job->id, command, terminalType()});
        if (!access && !m_id)
            client().call(ControlRequest::kill({id}, {})).orThrow();
        if (!access)
            throw ErrorException(access.error());
        if (const auto token = ownVariable(tokenVariable); token && access->address == terminalAddress(*token))
            throw ErrorException(badInput(fmt::format("this is the shell of job {} already", id)));
        if (access->isKept && terminalType())
            say(fmt::format("job {}; {} leaves it running", id, detachKeyName));
        const auto status = useTerminal(*access, interruption.token());
        return access->isKept || access->endsJob ? leave(job->id, status, *access) : status.value_or(exitFailure);
    }

    std::vector<std::string> guestCommand() const {
        const JobEdit given = m_job.changes();
        if (given.values.size() > 1 + given.values.count("command") + given.values.count("shell"))
            throw ErrorException(badInput("the job has its resources already, so it takes only a command", "job"));
        if (given.isOn("shell") && !m_job.command.empty())
            return {"/bin/sh", "-c", join(m_job.command, " ")};
        return m_job.command;
    }

    std::optional<Job> awaitTurn(const std::string& id, const std::stop_token& stop) {
        auto job = tryCall([&] { return awaitStart(client(), id, stop, m_isQuiet ? nullptr : waitingReporter()); });
        if (!job && !m_id)
            note(fmt::format("job {0} stays queued; 'pitwall shell --job {0}' waits on, and 'pitwall kill {0}' ends it",
                             id));
        return std::move(job).orThrow();
    }

    static std::optional<std::string> terminalType() {
        return isOnTerminal() ? std::optional(ownVariable("TERM").value_or("xterm")) : std::nullopt;
    }

    SubmitRequest newShell() {
        JobSpec spec = asShell(m_job.specOf(client(), {std::string(usersShell)}));
        // Nothing else of this environment goes to another machine, where an edit may yet send it.
        if (!lookUp(spec.environment, "TERM"))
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
        // Between pipes it cannot go on without us.
        const bool isEnding = hasExited || (!m_id && !isOnTerminal() && !access.endsJob);
        // A broken connection has a status too, and leaves the job waiting for its session to end.
        for (const Duration deadline = steadyClock() + std::chrono::seconds(20);
             isEnding && steadyClock() < deadline && !isFinished(fetchJob(client(), id).state);)
            usleep(20'000);
        if (const Job ended = fetchJob(client(), id); isFinished(ended.state)) {
            if (ended.state == JobState::Killed || ended.progress.causeKind == CauseKind::TimeLimit)
                say(fmt::format("job {}: {}", id, noteOn(ended)));
            return status.value_or(exitFailure);
        }
        if (access.endsJob)
            client().call(ControlRequest::kill({id}, {})).orThrow();
        else if (isEnding)
            say(fmt::format("job {0} keeps its devices while what it started runs; 'pitwall kill {0}' ends that", id));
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
