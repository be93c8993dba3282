#pragma once

// What a command is made of. Only main.cpp includes CLI11, which is slow to compile.

#include "core/client/client.h"
#include "core/model/resources.h"
#include "core/protocol/submission_messages.h"

#include <algorithm>
#include <memory>

namespace pitwall::cli {

inline constexpr int exitSuccess = 0;
inline constexpr int exitFailure = 1;
inline constexpr int exitBadInput = 2;

struct Option {
    /// "--name", or a bare word for a positional argument.
    std::string names;
    std::variant<bool*, FieldText*, std::vector<std::string>*> value;
    /// What the help calls the value: "DIR".
    std::string valueName;
    std::string help;
    std::string group = "Options";
    bool required = false;
};

/// Its options point into the command object, which outlives the parsing.
class Command {
public:
    virtual ~Command() = default;
    virtual std::vector<Option> options() = 0;
    /// Returns the exit status, or throws ErrorException.
    virtual int run() = 0;

    /// What follows "--", for a command that takes a program to run.
    virtual std::vector<std::string>* trailingArguments() { return nullptr; }
    virtual const char* footer() const {
        return "The command to run follows the options, after --. It gets no shell unless --shell is given.";
    }

protected:
    const StatePaths& paths();
    Client& client();

private:
    std::optional<StatePaths> m_paths;
    std::optional<Client> m_client;
};

using CommandPointer = std::unique_ptr<Command>;

CommandPointer runCommand();
CommandPointer rerunCommand();
CommandPointer jobsCommand();
CommandPointer showCommand();
CommandPointer logsCommand();
CommandPointer controlCommand(JobAction action);
CommandPointer waitCommand();
CommandPointer clearCommand();
CommandPointer devicesCommand();
CommandPointer drainCommand(bool drain);
CommandPointer ignoreCommand();
CommandPointer endCommand();
CommandPointer eventsCommand();
CommandPointer acknowledgeCommand();
CommandPointer returnCommand();
CommandPointer historyCommand();
CommandPointer configCommand();
CommandPointer templateListCommand();
CommandPointer templateSaveCommand();
CommandPointer templateRemoveCommand();
CommandPointer targetDiscoverCommand();
CommandPointer targetAddCommand();
CommandPointer targetSetCommand();
CommandPointer targetConnectCommand();
CommandPointer daskUpCommand();
CommandPointer daskListCommand();
CommandPointer daskScaleCommand();
CommandPointer daskDownCommand();
CommandPointer targetListCommand();
CommandPointer targetRemoveCommand();
CommandPointer tpuListCommand();
CommandPointer tpuStatusCommand();
CommandPointer tpuWaitCommand();
CommandPointer tpuVersionCommand();
CommandPointer tpuPowerCommand(bool start);
CommandPointer benchJobCommand();
CommandPointer benchSchedulerCommand();
CommandPointer benchDeviceCommand();
CommandPointer benchListCommand();
CommandPointer benchShowCommand();
CommandPointer benchCompareCommand();
CommandPointer benchImportCommand();
CommandPointer benchRemoveCommand();
CommandPointer exportCommand();
CommandPointer doctorCommand();
CommandPointer engineStatusCommand();
CommandPointer engineStopCommand();
CommandPointer engineRunCommand();

Option jsonFlag(bool& value);
Option graceOption(FieldText& value);
Option requiredArgument(std::string name, decltype(Option::value) value, std::string help);

/// Nothing if the option was not given. `field` names it in an error.
std::optional<Duration> readDuration(const FieldText& text, const char* field);
/// Refuses a sweep's id.
Job fetchJob(Client& client, const std::string& id);
/// Waits for the jobs, says which did not succeed, and returns the exit status for that.
int awaitJobs(Client& client, const Selection& ids);
/// Prints what a cluster would get, or for this machine the request with its runs.
void printDryRun(Client& client, SubmitRequest request);
/// "ssh_config" as "--ssh-config".
std::string flagOf(std::string key);
void reportWarnings(const std::vector<std::string>& warnings);
/// Prints the new ids, and any warnings.
void reportSubmission(const Submitted& submitted, bool json);
/// Replaces this process by another of Pitwall's programs.
[[noreturn]] void become(std::string_view program);

} // namespace pitwall::cli
