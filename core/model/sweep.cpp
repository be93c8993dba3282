#include "core/model/sweep.h"

#include "core/base/text.h"
#include "core/model/placeholders.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

std::vector<std::string> splitOutsideBrackets(std::string_view text) {
    std::vector<std::string> items(1);
    int depth = 0;
    bool quoted = false;
    bool escaped = false;
    for (const char c : text) {
        if (c == '"' && !escaped)
            quoted = !quoted;
        escaped = quoted && c == '\\' && !escaped;
        if (!quoted)
            depth +=
                static_cast<int>(c == '[' || c == '{' || c == '(') - static_cast<int>(c == ']' || c == '}' || c == ')');
        if (c == ',' && depth <= 0 && !quoted)
            items.emplace_back();
        else
            items.back() += c;
    }
    return items;
}

struct Range {
    std::int64_t first;
    std::int64_t last;
    /// "001..100" keeps its zeros.
    std::size_t width;
};

std::optional<Range> parseRange(std::string_view text) {
    const auto dots = text.find("..");
    if (dots == std::string::npos)
        return std::nullopt;
    const auto first = parseInteger(text.substr(0, dots));
    const auto last = parseInteger(text.substr(dots + 2));
    if (!first || !last)
        return std::nullopt;
    return Range{*first, *last, text.starts_with('0') ? dots : 0};
}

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

Result<Parameter> parseParameter(std::string_view text) {
    const auto equals = text.find('=');
    if (equals == std::string::npos)
        return badInput(fmt::format("'{}' is not NAME=VALUE", abbreviated(text, 40)), "params");
    return Parameter{std::string(trimmed(text.substr(0, equals))), {std::string(text.substr(equals + 1))}};
}

Result<Parameter> parseSweepAxis(std::string_view text) {
    auto parameter = parseParameter(text);
    if (!parameter)
        return badInput(fmt::format("'{}' is not NAME=A,B,C or NAME=1..100", abbreviated(text, 40)), "sweep");
    auto values = parseSweepValues(parameter->values.front());
    if (!values)
        return badInput(fmt::format("{}: {}", abbreviated(parameter->name, 40), values.error().message), "sweep");
    parameter->values = std::move(*values);
    return parameter;
}

Result<std::vector<std::string>> parseSweepValues(std::string_view text) {
    std::vector<std::string> values;
    for (const std::string& item : splitOutsideBrackets(text)) {
        const std::string_view value = trimmed(item);
        const auto range = parseRange(value);
        if (value.empty())
            return badInput("a value is empty", "sweep");
        if (!range && value.find("..") != std::string::npos &&
            value.find_first_not_of("0123456789.-") == std::string::npos && value != "..")
            return badInput(fmt::format("'{}' is not a range of whole numbers, such as 1..100", abbreviated(value, 60)),
                            "sweep");
        if (!range) {
            values.emplace_back(value);
            continue;
        }
        if (range->last < range->first)
            return badInput(fmt::format("the range {} runs backwards", value), "sweep");
        const __int128_t count = __int128_t{range->last} - range->first + 1;
        if (count + std::ssize(values) > maxJobsPerSweep)
            return badInput(fmt::format("there are more values than the limit of {}", maxJobsPerSweep), "sweep");
        for (std::int64_t step = 0; step < count; ++step)
            values.push_back(fmt::format("{:0>{}}", range->first + step, range->width));
    }
    return values;
}

std::string sweepAxisText(const Parameter& parameter) {
    const auto& values = parameter.values;
    const auto follows = [&](std::size_t index) {
        const auto previous = parseInteger(values[index - 1]);
        return previous && *previous < INT64_MAX && values[index - 1] == std::to_string(*previous) &&
               values[index] == std::to_string(*previous + 1);
    };
    std::vector<std::string> items;
    for (std::size_t first = 0; first < values.size();) {
        std::size_t end = first + 1;
        while (end < values.size() && follows(end))
            ++end;
        const bool asRange = end - first > 3;
        items.push_back(asRange ? values[first] + ".." + values[end - 1] : values[first]);
        first = asRange ? end : first + 1;
    }
    return parameter.name + '=' + join(items, ",");
}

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
