#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/system/identity.h"

#include <CLI/CLI.hpp>

namespace pitwall::cli {
namespace {

std::string usage(const std::string& group) {
    std::string text =
        group.empty() ? "Pitwall launches and watches GPU and TPU jobs. With no command it opens its window.\n\n" : "";
    text += "Usage: pitwall COMMAND [OPTIONS]\n\n";
    for (const auto& [place, entry] : allCommands()) {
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

/// CLI11 would list what it did not expect backwards, and offer nothing.
void refuseUnknownOptions(const std::vector<Option>& options, const std::vector<std::string>& arguments,
                          const CommandEntry& entry, bool takesCommand) {
    std::vector<std::string> names{"--help"};
    for (const Option& option : options)
        std::ranges::move(split(option.names, ','), std::back_inserter(names));
    std::erase_if(names, [](const std::string& name) { return !name.starts_with('-'); });

    const bool takesWords =
        std::ranges::any_of(options, [](const Option& option) { return !option.names.starts_with('-'); });
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        const std::string name = word->substr(0, word->find('='));
        const auto known = std::ranges::find_if(options, [&](const Option& option) {
            return name.starts_with('-') && std::ranges::count(split(option.names, ','), name) > 0;
        });
        if (known != options.end()) {
            word +=
                !std::holds_alternative<bool*>(known->value) && name == *word && word + 1 != arguments.end() ? 1 : 0;
        } else if (name.starts_with('-')) {
            const std::string bare = name.substr(std::min(name.size(), name.find_first_not_of('-')));
            const auto meant = closestTo("--" + bare, names);
            throw ErrorException(
                badInput(fmt::format("there is no option {}{} See 'pitwall {} --help'.", abbreviated(name, 40),
                                     meant ? fmt::format("; did you mean {}?", *meant) : ".", entry.name)));
        } else if (takesCommand && !takesWords) {
            const bool hasDash = name.starts_with("–") || name.starts_with("—");
            throw ErrorException(badInput(
                fmt::format("'{}' was not expected. {} See 'pitwall {} --help'.", abbreviated(*word, 40),
                            hasDash ? "It starts with a typographic dash; write --."
                            : mentions(*word, "=") && std::ranges::count(arguments, "--sweep") > 0
                                ? "The shell may have expanded braces; write a sweep as --sweep NAME=1..5 or NAME=A,B."
                                : "The command to run goes after --.",
                            entry.name)));
        }
    }
}

int execute(const CommandEntry& entry, std::vector<std::string> arguments) {
    const auto command = entry.make();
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
        parser.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp&) {
        print(trimmed(parser.help()));
        return exitSuccess;
    } catch (const CLI::ParseError& error) {
        if (dynamic_cast<const CLI::ExtrasError*>(&error) || dynamic_cast<const CLI::RequiredError*>(&error))
            refuseUnknownOptions(command->options(), arguments, entry, command->trailingArguments() != nullptr);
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
    for (const auto& [place, entry] : allCommands()) {
        if (entry.name == first || entry.name == group + second)
            return execute(entry, {arguments.begin() + (entry.name == first ? 1 : 2), arguments.end()});
        if (entry.name.starts_with(group))
            members.emplace_back(entry.name.substr(group.size()));
    }
    if (members.empty()) {
        std::vector<std::string> names;
        for (const auto& [place, entry] : allCommands())
            names.emplace_back(entry.name.substr(0, entry.name.find(' ')));
        const auto meant = closestTo(first, names);
        throw ErrorException(
            badInput(fmt::format("there is no command '{}'; {}'pitwall --help' lists them", abbreviated(first, 40),
                                 meant ? "did you mean " + *meant + "? " : "")));
    }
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
