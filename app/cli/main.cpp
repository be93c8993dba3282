#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "core/system/identity.h"

#include <CLI/CLI.hpp>

namespace pitwall::cli {
namespace {

struct Entry {
    /// One word, or a group and a word.
    std::string_view name;
    std::string_view summary;
    CommandPointer (*make)();
};

constexpr std::array commands{
    Entry{"run", "Queue a job or a sweep, and print the ids", runCommand},
    Entry{"jobs", "List the jobs", jobsCommand},
    Entry{"show", "Show one job", showCommand},
    Entry{"logs", "Print a job's output", logsCommand},
    Entry{"wait", "Wait for jobs; status 1 unless all succeeded", waitCommand},
    Entry{"kill", "End jobs, and return when their processes are gone", [] { return controlCommand(JobAction::Kill); }},
    Entry{"rerun", "Queue jobs again", rerunCommand},
    Entry{"hold", "Keep queued jobs from starting", [] { return controlCommand(JobAction::Hold); }},
    Entry{"release", "Let held jobs start", [] { return controlCommand(JobAction::Release); }},
    Entry{"clear", "Delete finished jobs and their logs", clearCommand},
    Entry{"devices", "List the devices and who holds them, or show one in full", devicesCommand},
    Entry{"drain", "Start no more jobs on some GPUs, or on this machine", [] { return drainCommand(true); }},
    Entry{"resume", "Undo a drain", [] { return drainCommand(false); }},
    Entry{"ignore", "Hand out a GPU although someone else's process is on it", ignoreCommand},
    Entry{"end", "End a stray process of your own on a GPU", endCommand},
    Entry{"events", "List faults, warnings and recoveries", eventsCommand},
    Entry{"acknowledge", "Mark events as seen", acknowledgeCommand},
    Entry{"return", "Let a quarantined GPU take jobs again", returnCommand},
    Entry{"history", "Summarise or export the readings over a range of time", historyCommand},
    Entry{"config", "Show or set what jobs may use, and how the machine is watched", configCommand},
    Entry{"template list", "List the saved templates", templateListCommand},
    Entry{"template save", "Save a job's options and command under a name", templateSaveCommand},
    Entry{"template remove", "Delete a template", templateRemoveCommand},
    Entry{"target discover", "List the hosts and clusters that your own configuration names", targetDiscoverCommand},
    Entry{"target add", "Test and add an SSH host, a cluster or a project's Cloud TPUs", targetAddCommand},
    Entry{"target set", "Change a cluster's settings", targetSetCommand},
    Entry{"target connect", "Sign in to a host that asks for a password or a code", targetConnectCommand},
    Entry{"target list", "List the targets", targetListCommand},
    Entry{"target remove", "Stop watching a target", targetRemoveCommand},
    Entry{"dask up", "Launch a Dask cluster, here or on Kubernetes", daskUpCommand},
    Entry{"dask list", "Show the Dask clusters, and how to connect to them", daskListCommand},
    Entry{"dask scale", "Change a Dask cluster's number of workers", daskScaleCommand},
    Entry{"dask down", "Take a Dask cluster down", daskDownCommand},
    Entry{"tpu list", "List Cloud TPU nodes and queued resources", tpuListCommand},
    Entry{"tpu status", "Show a node's state, health, symptoms and endpoints", tpuStatusCommand},
    Entry{"tpu wait", "Wait until a node is healthy", tpuWaitCommand},
    Entry{"tpu version", "Show or set a node's runtime version", tpuVersionCommand},
    Entry{"tpu start", "Start a node, which Google bills for", [] { return tpuPowerCommand(true); }},
    Entry{"tpu stop", "Stop a node and whatever runs on it", [] { return tpuPowerCommand(false); }},
    Entry{"bench job", "Measure a command's throughput on reserved devices", benchJobCommand},
    Entry{"bench scheduler", "Measure the queue, as Ray's scheduling benchmark does", benchSchedulerCommand},
    Entry{"bench device", "Measure and verify the GPUs", benchDeviceCommand},
    Entry{"bench list", "List the benchmark reports", benchListCommand},
    Entry{"bench show", "Print a report", benchShowCommand},
    Entry{"bench compare", "Say what has really changed between two reports", benchCompareCommand},
    Entry{"bench import", "Add reports, or results of Ray's, to the history", benchImportCommand},
    Entry{"bench remove", "Delete a report from the history", benchRemoveCommand},
    Entry{"export", "Write jobs, devices and events as one JSON document", exportCommand},
    Entry{"doctor", "Say what was found, what is missing and what to do", doctorCommand},
    Entry{"engine status", "Say whether an engine is running; starts nothing", engineStatusCommand},
    Entry{"engine stop", "Stop the engine; running jobs carry on", engineStopCommand},
    Entry{"engine run", "Run the engine in the foreground", engineRunCommand},
};

std::string usage(const std::string& group) {
    std::string text =
        group.empty() ? "Pitwall launches and watches GPU and TPU jobs. With no command it opens its window.\n\n" : "";
    text += "Usage: pitwall COMMAND [OPTIONS]\n\n";
    for (const Entry& entry : commands) {
        if (entry.name.starts_with(group))
            text += fmt::format("  {:17}{}\n", entry.name, entry.summary);
    }
    return text + "\nEach command has --help. 'pitwall --version' prints the version.\n"
                  "PITWALL_HOME moves the state; PITWALL_SIMULATE=gpu:8,tpu:4 simulates devices.";
}

void declare(CLI::App& parser, const Option& option) {
    CLI::Option* declared = nullptr;
    if (auto* const* flag = std::get_if<bool*>(&option.value)) {
        declared = parser.add_flag(option.names, **flag, option.help);
    } else {
        // The values are taken as they are, since CLI11's own conversions would read brackets as a list.
        const auto store = [value = option.value](const CLI::results_t& texts) {
            if (auto* const* one = std::get_if<FieldText*>(&value))
                **one = texts.back();
            else
                *std::get<std::vector<std::string>*>(value) = texts;
            return true;
        };
        declared = parser.add_option(option.names, store, option.help)->type_name(option.valueName);
        if (std::holds_alternative<std::vector<std::string>*>(option.value)) {
            declared->take_all();
            if (!option.names.starts_with('-'))
                declared->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
        }
    }
    declared->group(option.group)->required(option.required);
}

/// Whether the parser needs to know of the option. Declaring all that `run` has would take a tenth of its time.
bool matters(const Option& option, const std::vector<std::string>& arguments) {
    return option.required || !option.names.starts_with('-') ||
           std::ranges::any_of(arguments, [&](std::string_view word) {
               return word.starts_with('-') && (!word.starts_with("--") || word == "--help" ||
                                                option.names.find(word.substr(0, word.find('='))) != std::string::npos);
           });
}

int execute(const Entry& entry, std::vector<std::string> arguments) {
    const CommandPointer command = entry.make();
    // Only this command's parser is built, which keeps start-up short.
    CLI::App parser(std::string(entry.summary), fmt::format("pitwall {}", entry.name));
    parser.get_formatter()->column_width(28);

    if (auto* trailing = command->trailingArguments()) {
        parser.footer(command->footer());
        const auto separator = std::ranges::find(arguments, "--");
        if (separator != arguments.end())
            trailing->assign(separator + 1, arguments.end());
        arguments.erase(separator, arguments.end());
    }
    for (const Option& option : command->options()) {
        if (matters(option, arguments))
            declare(parser, option);
    }

    try {
        std::ranges::reverse(arguments);
        parser.parse(arguments);
    } catch (const CLI::CallForHelp&) {
        print(trimmed(parser.help()));
        return exitSuccess;
    } catch (const CLI::ParseError& error) {
        throw ErrorException(badInput(
            fmt::format("{}. {}See 'pitwall {} --help'.", error.what(),
                        command->trailingArguments() ? "The command to run goes after --. " : "", entry.name)));
    }
    return command->run();
}

int dispatch(const std::vector<std::string>& arguments) {
    if (arguments.empty()) {
        if (!exists(siblingProgram("pitwall-window")))
            throw ErrorException(failure("this build has no window; 'pitwall --help' lists the commands"));
        become("pitwall-window");
    }
    const std::string& first = arguments.front();
    const std::string second = arguments.size() > 1 ? arguments[1] : "";
    const auto asksForHelp = [](const std::string& word) { return word == "--help" || word == "-h" || word == "help"; };
    if (first == "--version" || asksForHelp(first)) {
        print(first == "--version" ? "pitwall " PITWALL_VERSION : usage(""));
        return exitSuccess;
    }

    const std::string group = first + ' ';
    std::vector<std::string> members;
    for (const Entry& entry : commands) {
        if (entry.name == first || entry.name == group + second)
            return execute(entry, {arguments.begin() + (entry.name == first ? 1 : 2), arguments.end()});
        if (entry.name.starts_with(group))
            members.emplace_back(entry.name.substr(group.size()));
    }
    if (members.empty())
        throw ErrorException(
            badInput(fmt::format("there is no command '{}'; 'pitwall --help' lists them", abbreviated(first, 40))));
    if (!asksForHelp(second))
        throw ErrorException(badInput(fmt::format("'{}' takes one of: {}", first, join(members, ", "))));
    print(usage(group));
    return exitSuccess;
}

} // namespace
} // namespace pitwall::cli

int main(int argc, char** argv) {
    using namespace pitwall;
    const auto status = tryCall([&] { return cli::dispatch({argv + 1, argv + argc}); });
    if (status)
        return *status;
    const Error& error = status.error();
    cli::note(error.field.empty() ? error.message : cli::flagForField(error.field) + ": " + error.message);
    return error.kind == ErrorKind::BadInput ? cli::exitBadInput : cli::exitFailure;
}
