#include "core/model/sweep.h"

#include "core/base/text.h"
#include "core/model/placeholders.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

std::string_view fileName(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

bool isShell(std::string_view program) {
    const std::string_view name = fileName(program);
    return name == "sh" || name == "bash" || name == "dash" || name == "zsh" || name == "ksh";
}

/// Where the script is in `sh -c SCRIPT` or `bash -lc SCRIPT`, even behind a wrapper such as `env` or `nice`.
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

std::string nameFromCommand(const std::vector<std::string>& command, bool shell) {
    const auto words = shell ? split(trimmed(command.front()), ' ') : command;
    for (std::size_t index = 0; index < words.size(); ++index) {
        if (words[index].ends_with(".py") || words[index].ends_with(".sh"))
            return std::string(fileName(words[index]));
        if (index == 2 && words[1] == "-m" && fileName(words[0]).starts_with("python"))
            return words[index];
    }
    return std::string(fileName(words.front()));
}

} // namespace

std::int64_t runCount(const JobSpec& spec) {
    std::int64_t count = std::max<std::int64_t>(1, std::ssize(spec.lines));
    for (const Parameter& parameter : spec.parameters)
        count = std::min(count * std::ssize(parameter.values), maxJobsPerSweep + 1);
    return count;
}

std::string parameterVariable(std::string_view name) {
    return fmt::format("PITWALL_PARAM_{}", name);
}

std::string batchName(const JobSpec& spec) {
    if (spec.name || spec.templateName)
        return printable(spec.name.value_or(spec.templateName.value_or("")));
    const bool listed = !spec.lines.empty();
    return abbreviated(nameFromCommand(listed ? std::vector{spec.lines.front()} : spec.command, listed || spec.shell),
                       60);
}

SweepPoint::SweepPoint(const JobSpec& spec, std::int64_t position) : m_spec(spec), m_position(position) {
    auto rest = static_cast<std::size_t>(position);
    for (auto parameter = spec.parameters.rbegin(); parameter != spec.parameters.rend(); ++parameter) {
        m_bindings[parameter->name] = parameter->values[rest % parameter->values.size()];
        rest /= parameter->values.size();
    }
    m_command = spec.lines.empty() ? spec.command : std::vector{spec.lines.at(rest)};
}

std::string SweepPoint::name() const {
    const std::string pattern = batchName(m_spec);
    std::string name = fillText(pattern, m_bindings);
    if (name == pattern && runCount(m_spec) > 1)
        name += fmt::format(" {}", m_position + 1);
    return abbreviated(name, maxNameBytes);
}

std::vector<std::string> SweepPoint::filledCommand(bool forDisplay) const {
    const auto script = usesShell() ? 0 : scriptIndex(m_command);
    std::vector<std::string> command;
    for (const std::string& word : m_command) {
        if (command.size() != script)
            command.push_back(fillText(word, m_bindings));
        else
            command.push_back(fillScript(word, m_bindings, forDisplay ? ScriptUse::Display : ScriptUse::Execution));
    }
    return command;
}

std::vector<std::string> SweepPoint::shownCommand() const {
    return filledCommand(true);
}

std::vector<std::string> SweepPoint::arguments() const {
    auto command = filledCommand(false);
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

JobSpec SweepPoint::alone() const {
    JobSpec spec = m_spec;
    spec.shell = usesShell();
    spec.command = m_command;
    spec.lines.clear();
    for (Parameter& parameter : spec.parameters)
        parameter.values = {m_bindings.at(parameter.name)};
    return spec;
}

} // namespace pitwall
