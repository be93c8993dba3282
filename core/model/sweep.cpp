#include "core/model/sweep.h"

#include "core/base/shell_script.h"
#include "core/base/shell_words.h"
#include "core/base/text.h"
#include "core/model/interactive.h"
#include "core/model/launcher.h"
#include "core/model/main_command.h"
#include "core/model/placeholders.h"
#include "core/model/sampling.h"
#include "core/model/script_command.h"
#include "core/model/script_status.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

/// The words of a line that some of the others lack, each with the option whose value it is.
std::vector<std::string> wordsBeyond(std::string_view line, std::initializer_list<std::string_view> others,
                                     std::string_view name) {
    constexpr std::size_t longestCompared = 2000;
    std::vector<std::string> beyond;
    std::string before;
    for (const std::string& word : split(line.substr(0, longestCompared), ' ')) {
        const bool isValue = before.starts_with('-') && !mentions(before, "=") && !word.starts_with("--");
        const std::string phrase = isValue ? before + ' ' + word : word;
        if (!word.empty() && !word.ends_with(name) && std::ranges::any_of(others, [&](std::string_view other) {
                return !mentions(fmt::format(" {} ", other.substr(0, longestCompared)), ' ' + phrase + ' ');
            }))
            beyond.push_back(!beyond.empty() && beyond.back() == before ? word : phrase);
        before = word;
    }
    return beyond;
}

} // namespace

std::optional<std::size_t> scriptIndex(const std::vector<std::string>& command) {
    bool afterShell = false;
    for (std::size_t index = 0; index + 1 < command.size(); ++index) {
        const std::string& word = command[index];
        if (afterShell && word.starts_with('-') && !word.starts_with("--") && word.find('c') != std::string::npos)
            return index + 1;
        afterShell |= isShell(word);
    }
    return std::nullopt;
}

std::string scriptOf(const std::vector<std::string>& command, bool shell) {
    const auto index = scriptIndex(command);
    return index ? command[*index] : commandText(command, shell);
}

std::int64_t runCount(const JobSpec& spec) {
    if (spec.sample > 0)
        return sampleSize(spec);
    return runCount(spec.parameters, std::max<std::int64_t>(1, std::ssize(spec.lines)));
}

std::int64_t runCount(const std::vector<Parameter>& parameters, std::int64_t commands) {
    std::int64_t count = commands;
    for (const Parameter& parameter : parameters)
        count = std::min(count * std::ssize(parameter.values), maxJobsPerSweep + 1);
    return count;
}

std::string parameterVariable(std::string_view name) {
    return fmt::format("PITWALL_PARAM_{}", name);
}

std::string batchName(const JobSpec& spec) {
    if (spec.name || spec.templateName)
        return printable(spec.name.value_or(spec.templateName.value_or("")));
    if (spec.lines.empty())
        return nameFromCommand(spec.command, spec.shell);
    const std::string first = nameFromCommand({spec.lines.front()}, true);
    const std::string last = nameFromCommand({spec.lines.back()}, true);
    return first == last ? first : fmt::format("{} … {}", first, last);
}

SweepPoint::SweepPoint(const JobSpec& spec, std::int64_t position, std::optional<std::string> renamed)
    : m_spec(spec), m_position(position), m_renamed(std::move(renamed)) {
    auto rest = spec.sample > 0 ? sampledPlace(spec, position) : static_cast<std::size_t>(position);
    for (auto parameter = spec.parameters.rbegin(); parameter != spec.parameters.rend(); ++parameter) {
        const std::string& value = parameter->values[rest % parameter->values.size()];
        m_bindings[parameter->name] = spec.sample > 0 ? drawnValue(spec, position, parameter->name, value) : value;
        rest /= parameter->values.size();
    }
    m_command = spec.lines.empty() ? spec.command : std::vector{spec.lines.at(rest)};
}

std::string SweepPoint::namePattern() const {
    if (m_renamed)
        return *m_renamed;
    return m_spec.name || m_spec.templateName ? batchName(m_spec) : nameFromCommand(m_command, usesShell());
}

std::string SweepPoint::name() const {
    const std::string pattern = namePattern();
    std::string name = fillText(pattern, m_bindings);
    if (name == pattern && runCount(m_spec) > 1)
        name += fmt::format(" {}", m_position + 1);
    return abbreviated(name, maxNameBytes);
}

std::string SweepPoint::label() const {
    constexpr std::size_t longestDifference = 80;
    const std::string pattern = namePattern();
    if (runCount(m_spec) == 1 || fillText(pattern, m_bindings) != pattern)
        return name();
    std::vector<std::string> differences;
    if (const auto& lines = m_spec.lines; lines.size() > 1)
        differences = wordsBeyond(m_command.front(), {lines.front(), lines[1], lines.back()}, pattern);
    for (const auto& [parameter, values] : m_spec.parameters) {
        if (values.size() > 1 || values.front() != m_bindings.at(parameter))
            differences.push_back(parameter + '=' + abbreviated(m_bindings.at(parameter), 30));
    }
    return differences.empty() ? name() : pattern + ' ' + abbreviated(join(differences, " "), longestDifference);
}

std::vector<std::string> SweepPoint::resumedCommand() const {
    auto command = m_command;
    if (const auto script = usesShell() ? 0 : scriptIndex(command))
        command[*script].insert(mainCommandOf(command[*script]).end, ' ' + commandText(m_spec.resumeArguments, false));
    else
        std::ranges::copy(m_spec.resumeArguments, std::back_inserter(command));
    return command;
}

std::vector<std::string> SweepPoint::filled(const std::vector<std::string>& unfilled, bool forDisplay) const {
    const auto script = usesShell() ? 0 : scriptIndex(unfilled);
    // In `bash run.sh -c ARGUMENT` the argument is no script.
    const auto isOption = [](const std::string& word) { return word.starts_with('-') || word == "pipefail"; };
    const auto executable = [&](std::string text) {
        const auto words = std::span(unfilled).first(script.value_or(0));
        const auto last = std::find_if_not(words.rbegin(), words.rend(), isOption);
        return usesShell() || (last != words.rend() && isShell(*last)) ? withTrueStatus(std::move(text)) : text;
    };
    std::vector<std::string> command;
    for (const std::string& word : unfilled) {
        if (command.size() != script)
            command.push_back(fillText(word, m_bindings));
        else if (forDisplay)
            command.push_back(fillScript(word, m_bindings, ScriptUse::Display));
        else
            command.push_back(executable(fillScript(word, m_bindings, ScriptUse::Execution)));
    }
    return command;
}

std::vector<std::string> SweepPoint::shownCommand() const {
    return filled(m_command, true);
}

std::vector<std::string> SweepPoint::arguments(int attempt) const {
    if (m_spec.script)
        return scriptCommandWithoutSlurm(m_spec, *this, m_position);
    if (m_spec.terminal && m_command.front() == usersShell)
        return usersShellCommand();
    auto command = filled(attempt > 1 && !m_spec.resumeArguments.empty() ? resumedCommand() : m_command, false);
    if (m_spec.notebook)
        return notebookCommand(command);
    if (usesShell())
        command.insert(command.begin(), {"/bin/bash", "-c"});
    return command;
}

Environment SweepPoint::variables() const {
    Environment variables;
    for (const std::string& entry : m_spec.environment)
        variables.push_back(fillText(entry, m_bindings));
    for (const auto& [name, value] : m_bindings)
        setVariable(variables, parameterVariable(name), value);
    return variables;
}

std::optional<std::int64_t> SweepPoint::threadsPerProcess() const {
    const auto cpus = m_spec.resources.requests.cpus ? m_spec.resources.requests.cpus : m_spec.resources.limits.cpus;
    // Dask sets its workers' threads itself.
    if (!cpus || m_spec.dask)
        return std::nullopt;
    std::int64_t ranks = 1;
    for (const ShellCommand& command : commandsIn(scriptOf(shownCommand(), usesShell()))) {
        if (const auto call = launcherIn(command))
            ranks = std::max(ranks, call->processCount().value_or(m_spec.resources.gpus));
    }
    return std::max<std::int64_t>(1, static_cast<std::int64_t>(std::ceil(*cpus)) / ranks);
}

JobSpec SweepPoint::alone() const {
    JobSpec spec = m_spec;
    spec.shell = usesShell();
    spec.command = m_command;
    spec.lines.clear();
    spec.sample = spec.seed = 0;
    for (Parameter& parameter : spec.parameters)
        parameter.values = {m_bindings.at(parameter.name)};
    return spec;
}

} // namespace pitwall
