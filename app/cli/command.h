#pragma once

// What a command is made of. Only main.cpp includes CLI11, which is slow to compile.

#include "core/base/field_text.h"
#include "core/client/client.h"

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
    /// See Client::SilenceWatcher. It names the problem once, and goes on waiting.
    virtual Status onSilence(const std::optional<std::string>& problem);

private:
    std::optional<StatePaths> m_paths;
    std::optional<Client> m_client;
    std::optional<std::string> m_lastProblem;
};

struct CommandEntry {
    /// One word, or a group and a word.
    std::string_view name;
    std::string_view summary;
    std::unique_ptr<Command> (*make)();
};

/// By their places in `pitwall --help`.
const std::multimap<int, CommandEntry>& allCommands();
void addCommand(int place, const CommandEntry& entry);

/// A constant of this type, beside a command's class, is all that it takes to give the program that command.
template <class Class>
struct Listed {
    Listed(int place, std::string_view name, std::string_view summary) {
        addCommand(place, {name, summary, [] { return std::unique_ptr<Command>(std::make_unique<Class>()); }});
    }
};

Option jsonFlag(bool& value);
Option csvFlag(bool& value);
Option graceOption(FieldText& value, std::string_view usual = "10s");
Option requiredArgument(std::string name, decltype(Option::value) value, std::string help);

/// Nothing if the option was not given. `field` names it in an error.
std::optional<Duration> readDuration(const FieldText& text, const char* field);
/// For a setting that an engine of an earlier release would pass over in silence.
void requireCurrentEngine(Client& client);
/// With all the metrics that it has written so far.
Job fetchJobWithMetrics(Client& client, const std::string& id);
void refuseBothFormats(bool json, bool csv);
/// Waits for the jobs, says which did not succeed, and returns the exit status for that.
int awaitJobs(Client& client, const Selection& ids);
/// "ssh_config" as "--ssh-config".
std::string flagOf(std::string key);
/// The flag that sets a field which an error names, or the field itself.
std::string flagForField(const std::string& key);
void reportWarnings(const std::vector<std::string>& warnings);
/// Replaces this process by another of Pitwall's programs.
[[noreturn]] void become(std::string_view program);

} // namespace pitwall::cli
