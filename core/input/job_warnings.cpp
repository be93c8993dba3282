#include "core/input/job_warnings.h"

#include "core/base/shell_script.h"
#include "core/base/shell_words.h"
#include "core/input/launcher_advice.h"
#include "core/model/main_command.h"
#include "core/model/placeholders.h"
#include "core/model/sampling.h"
#include "core/model/sbatch_options.h"
#include "core/model/script_status.h"
#include "core/model/sweep.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

using Warnings = std::vector<std::string>;

/// A list's later lines are taken to be like these.
constexpr std::size_t mostLinesChecked = 10'000;

bool commandMentions(const JobSpec& spec, std::string_view text) {
    const auto holdsText = [&](const std::string& part) { return mentions(part, text); };
    return std::ranges::any_of(spec.command, holdsText) || std::ranges::any_of(spec.lines, holdsText);
}

void checkAmounts(const Resources& resources, Warnings& warnings) {
    const auto warnIfTiny = [&](std::optional<Bytes> size, std::string_view what) {
        if (size && *size < mebibyte) {
            warnings.push_back(
                fmt::format("The {} is {}. For gibibytes write {}Gi.", what, counted(*size, "byte"), *size));
        }
    };
    warnIfTiny(resources.requests.memoryBytes, "memory request");
    warnIfTiny(resources.limits.memoryBytes, "memory limit");
    warnIfTiny(resources.gpuMemoryBytes, "GPU memory request");
}

/// What a word processor or a web page puts in place of plain characters. Within real quotes it is meant.
std::optional<std::string> typographyIn(std::string_view script, const ShellWord& word) {
    const std::string_view written = script.substr(word.begin, word.end - word.begin);
    const std::string shown = abbreviated(word.text, 40);
    const auto startsWithAny = [](std::string_view text, std::initializer_list<std::string_view> marks) {
        return std::ranges::any_of(marks, [&](std::string_view mark) { return text.starts_with(mark); });
    };
    // The words of a command with no shell are quoted here for their odd characters alone.
    if (mentions(word.text, " ") && written.find_first_of("'\"") != std::string_view::npos)
        return std::nullopt;
    const std::string_view text = word.text;
    if (startsWithAny(text, {"“", "”", "‘", "’", "„"}) ||
        startsWithAny(text.substr(text.find('=') + 1), {"“", "”", "‘", "’", "„"}))
        return fmt::format("{} has curly quotes, which do not quote. Write \" or '.", shown);
    if (startsWithAny(text, {"–", "—", "−", "‑", "-–", "-—"}))
        return fmt::format("{} starts with a typographic dash. For an option write - or --.", shown);
    if (mentions(text, "\u00A0") || mentions(text, "\u202F") || mentions(text, "\u200B") || mentions(text, "\u3000"))
        return fmt::format("{} holds a no-break or invisible space, which does not part words. Type a plain one.",
                           shown);
    return std::nullopt;
}

std::optional<std::string> unboundPlaceholderIn(const JobSpec& spec, const ShellCommand& command) {
    // Other languages have braces of their own.
    if (isAmong(command.program(), {"awk", "gawk", "jq", "perl", "sed", "find", "xargs", "parallel", "pitwall"}))
        return std::nullopt;
    for (const ShellWord& word : command.words) {
        if (word.text.find_first_of(" \n(") != std::string::npos)
            continue;
        for (const std::string& name : placeholdersIn(word.text)) {
            if (std::ranges::count(spec.parameters, name, &Parameter::name) == 0)
                return fmt::format(
                    "{{{0}}} has no value, so the command gets it as it is. Give it a fixed one (--param "
                    "{0}=VALUE) or sweep over it (--sweep {0}=A,B).",
                    name);
        }
    }
    return std::nullopt;
}

/// A shell or an interpreter with nothing to run reads its standard input.
bool readsItsScriptFromInput(const JobSpec& spec, std::string_view script, const ShellCommand& command) {
    const std::string_view program = command.program();
    const auto words = command.invocation();
    const bool interprets = isShell(program) || isAmong(program, {"python", "python3", "perl", "node", "julia"}) ||
                            program.starts_with("python3.");
    return interprets && !spec.dask && !mentions(script, "<") &&
           (words.size() == 1 || isAmong(words[1].text, {"-", "-s"}) ||
            (words.size() == 2 && isAmong(words[1].text, {"-l", "-e", "-x", "-u", "-i", "-eu", "-ex"})));
}

void checkScript(const JobSpec& spec, std::string_view script, std::map<std::string_view, std::string>& found) {
    const auto commands = commandsIn(script);
    for (const ShellCommand& command : commands) {
        for (const ShellWord& word : command.words) {
            if (auto warning = typographyIn(script, word))
                found.try_emplace("typography", std::move(*warning));
        }
        if (auto warning = unboundPlaceholderIn(spec, command))
            found.try_emplace("placeholder", std::move(*warning));
    }
    if (commands.size() == 1 && readsItsScriptFromInput(spec, script, commands.front()))
        found.try_emplace("input",
                          fmt::format("{0} is given no script, and a job's standard input is empty, so it will "
                                      "do nothing. Save the script and run {0} FILE, or pipe commands to: "
                                      "pitwall run --shell -- \"$(cat)\"",
                                      commands.front().program()));
    if (const auto advice = found.contains("launcher") ? std::nullopt : adviseOnLaunchers(spec, script))
        found.try_emplace("launcher", fmt::format("{} As a shell command (--shell), run: {}",
                                                  join(advice->warnings, " "), abbreviated(advice->corrected, 600)));
}

void checkArguments(const JobSpec& spec, Warnings& warnings) {
    if (spec.shell || !spec.lines.empty())
        return;
    if (const auto script = scriptIndex(spec.command)) {
        const auto isBash = [](const std::string& word) { return fileName(word) == "bash"; };
        if (std::ranges::none_of(spec.command, isBash) && teeHidesStatus(spec.command[*script]))
            warnings.emplace_back("In this shell a pipeline has the status of tee, so a failure before it would be "
                                  "called a success. Use --shell, or bash -c.");
    } else if ((!spec.command.empty() && spec.command.back() == "&") ||
               (std::ranges::count(spec.command, "|") > 0 && commandMentions(spec, "tee"))) {
        warnings.emplace_back("The job has no shell, so its program gets & and | as arguments. Add --shell.");
    }
}

void checkResuming(const JobSpec& spec, Warnings& warnings) {
    if (spec.resumeArguments.empty())
        return;
    const std::string script = spec.lines.empty() ? scriptOf(spec.command, spec.shell) : spec.lines.front();
    if (const MainCommand main = mainCommandOf(script); main.isDoubtful)
        warnings.push_back(
            fmt::format("The arguments for resuming go to the end of: {}. If they belong elsewhere, leave "
                        "them out and have the command test $PITWALL_ATTEMPT.",
                        abbreviated(script.substr(main.begin, main.end - main.begin), 80)));
}

} // namespace

std::vector<std::string> warningsFor(const JobSpec& spec) {
    Warnings warnings;
    checkAmounts(spec.resources, warnings);
    if (spec.onWorkers && !spec.environment.empty())
        warnings.emplace_back("The job's variables reach the workers in ssh's arguments, where other users of either "
                              "machine can read them.");
    if (lookUp(spec.environment, "MASTER_PORT") && !mentions(*lookUp(spec.environment, "MASTER_PORT"), "{"))
        warnings.emplace_back("The job fixes its rendezvous port, so two such jobs at once will collide. Leave "
                              "MASTER_PORT out of its variables: each job gets a free one.");
    if (spec.script) {
        if (const auto late = directivesIn(*spec.script).lateLines; !late.empty())
            warnings.push_back(fmt::format("Slurm reads #SBATCH only at the start of a line and above the first "
                                           "command, so it passes over line {}.",
                                           abbreviated(fmt::format("{}", fmt::join(late, ", ")), 200)));
        return warnings;
    }
    if (spec.lines.empty() && hasDirectives(scriptOf(spec.command, spec.shell)))
        warnings.emplace_back("The command's #SBATCH lines are only comments here. With --script FILE they apply.");
    checkArguments(spec, warnings);
    checkResuming(spec, warnings);

    // One of each kind is enough, however long the list.
    std::map<std::string_view, std::string> found;
    if (spec.lines.empty())
        checkScript(spec, scriptOf(spec.command, spec.shell), found);
    for (const std::string& line : std::span(spec.lines).first(std::min(spec.lines.size(), mostLinesChecked)))
        checkScript(spec, line, found);
    for (auto& [kind, warning] : found)
        warnings.push_back(std::move(warning));

    for (const auto& [name, values] : spec.parameters) {
        if (values.size() > 1 && !commandMentions(spec, '{' + name + '}') &&
            !commandMentions(spec, parameterVariable(name))) {
            warnings.push_back(fmt::format("The command does not use {{{}}}; the job can read it only from {}.", name,
                                           parameterVariable(name)));
        }
    }
    return warnings;
}

std::vector<std::string> warningsForTemplate(JobSpec spec) {
    const auto names = placeholdersIn(join(spec.command, " ") + join(spec.lines, " "));
    for (const std::string& name : std::set(names.begin(), names.end()))
        spec.parameters.push_back({name, {""}});
    return warningsFor(spec);
}

std::vector<std::string> warningsFor(const JobEdit& edit) {
    Warnings warnings;
    for (const Parameter& axis : edit.axesOfOne) {
        if (isValueRange(axis.values.front()) && edit.text("sample"))
            continue;
        if (isValueRange(axis.values.front())) {
            warnings.push_back(fmt::format("Without --sample N, {} gets the text '{}' and no number from that range.",
                                           abbreviated(axis.name, 40), abbreviated(axis.values.front(), 40)));
            continue;
        }
        warnings.push_back(fmt::format(
            "The sweep over {0} has the one value '{1}', so it makes one run. Write {0}=1,2,3 or {0}=1..5 or "
            "{0}=0..1..0.25, or use --param for a fixed value.",
            abbreviated(axis.name, 40), abbreviated(axis.values.front(), 40)));
    }
    if (const auto seconds = parseInteger(trimmed(edit.text("time").value_or(""))); seconds > 0)
        warnings.push_back(fmt::format(
            "A time limit of {0} is {0} seconds, where Slurm would read minutes. Write {0}m or {0}s.", *seconds));
    const std::string begin(trimmed(edit.text("begin").value_or("")));
    if (parseInteger(begin) > 0)
        warnings.push_back(
            fmt::format("It begins in {} seconds. Give a delay its unit, and write a time as 22:00.", begin));
    if (const auto date = parseDate(begin); date && *date < wallClock())
        warnings.push_back(fmt::format("{} has passed, so it does not delay the job.", begin));
    return warnings;
}

std::optional<std::string> scriptRunFirst(const JobSpec& spec) {
    const auto commands =
        spec.target || spec.script ? std::vector<ShellCommand>() : commandsIn(scriptOf(spec.command, spec.shell));
    const auto first = std::ranges::find_if(
        commands, [](const ShellCommand& command) { return !command.setsUp() || command.program() == "cd"; });
    if (first == commands.end())
        return std::nullopt;
    const std::string_view program = first->program();
    if (!isShell(program) && !program.starts_with("python") &&
        !isAmong(program, {"torchrun", "accelerate", "deepspeed", "uv"}))
        return std::nullopt;
    for (const ShellWord& word : first->invocation()) {
        if (isAmong(word.text, {"-m", "-c"}))
            break;
        if (word.text.ends_with(".py") || word.text.ends_with(".sh")) {
            const bool isLiteral = word.text.find_first_of("{$*?`=") == std::string::npos;
            return isLiteral ? std::optional(word.text) : std::nullopt;
        }
    }
    return std::nullopt;
}

std::optional<std::string> correctedCommand(const JobSpec& spec) {
    auto advice = spec.lines.empty() ? adviseOnLaunchers(spec, scriptOf(spec.command, spec.shell)) : std::nullopt;
    return advice ? std::optional(std::move(advice->corrected)) : std::nullopt;
}

} // namespace pitwall
