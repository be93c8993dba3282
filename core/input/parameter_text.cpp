#include "core/input/parameter_text.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

/// Follows the brackets and double quotes of a list, within which a comma does not split.
class Nesting {
public:
    /// Whether the character is outside all of them.
    bool pass(char c) {
        m_quoted ^= c == '"' && !m_escaped;
        m_escaped = m_quoted && c == '\\' && !m_escaped;
        if (!m_quoted)
            m_depth +=
                static_cast<int>(c == '[' || c == '{' || c == '(') - static_cast<int>(c == ']' || c == '}' || c == ')');
        return m_depth <= 0 && !m_quoted;
    }

private:
    int m_depth = 0;
    bool m_quoted = false;
    bool m_escaped = false;
};

Error tooManyValues() {
    return badInput(fmt::format("there are more values than the limit of {}", maxJobsPerSweep), "sweep");
}

std::vector<std::string> splitAtCommas(std::string_view text) {
    std::vector<std::string> items(1);
    Nesting nesting;
    for (const char c : text) {
        if (!nesting.pass(c) || c != ',')
            items.back() += c;
        else if (items.back().ends_with('\\'))
            items.back().back() = ',';
        else if (std::ssize(items) < maxJobsPerSweep)
            items.emplace_back();
        else
            throw ErrorException(tooManyValues());
    }
    return items;
}

std::string withCommasEscaped(std::string_view value) {
    std::string text;
    Nesting nesting;
    for (const char c : value)
        text += nesting.pass(c) && c == ',' ? "\\," : std::string(1, c);
    return text;
}

/// In units of its last decimal place, so that no value is rounded.
struct Range {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t step = 1;
    std::size_t decimals = 0;
    /// "001..100" keeps its zeros.
    std::size_t width = 0;

    std::string text(std::int64_t value) const {
        if (decimals == 0)
            return fmt::format("{:0>{}}", value, width);
        std::string digits = fmt::format("{:0>{}}", std::to_string(value).substr(value < 0 ? 1 : 0), decimals + 1);
        digits.insert(digits.size() - decimals, ".");
        digits.resize(std::max(digits.find_last_not_of('0') + 1, digits.find('.') + 2));
        return (value < 0 ? "-" : "") + digits;
    }
};

/// "1..100", or with a step "0..100..10", "0..100:10" or "0..1..0.25".
std::optional<Range> parseRange(std::string_view text) {
    const auto dots = text.find("..");
    if (dots == std::string::npos)
        return std::nullopt;
    const std::string_view rest = text.substr(dots + 2);
    const auto mark = std::min(rest.find(".."), rest.find(':'));
    const bool hasStep = mark != std::string::npos;
    const std::array parts{text.substr(0, dots), rest.substr(0, mark),
                           hasStep ? rest.substr(mark + (rest[mark] == ':' ? 1 : 2)) : "1"};

    const auto decimalsOf = [](std::string_view part) {
        return mentions(part, ".") ? part.size() - part.find('.') - 1 : 0;
    };
    const std::size_t decimals = hasStep ? decimalsOf(std::ranges::max(parts, {}, decimalsOf)) : 0;
    const auto scaled = [&](std::string_view part) {
        std::string digits(part);
        if (decimals > 0 && mentions(part, "."))
            digits.erase(part.find('.'), 1);
        return part.empty() ? std::nullopt
                            : parseInteger(digits.append(decimals - std::min(decimals, decimalsOf(part)), '0'));
    };
    const auto first = scaled(parts[0]);
    const auto last = scaled(parts[1]);
    const auto step = scaled(parts[2]);
    if (!first || !last || !step)
        return std::nullopt;
    return Range{*first, *last, *step, decimals, text.starts_with('0') ? dots : 0};
}

void addValuesOf(std::string_view item, std::vector<std::string>& values) {
    const auto refuse = [&](std::string_view problem) {
        throw ErrorException(badInput(fmt::format("'{}' {}", abbreviated(item, 60), problem), "sweep"));
    };
    if (item.empty())
        throw ErrorException(badInput("a value is empty", "sweep"));
    const auto range = parseRange(item);
    if (!range) {
        if (mentions(item, "..") && item.find_first_not_of("0123456789.-") == std::string::npos && item != "..")
            refuse("is not a range of whole numbers, such as 1..100, or one with a step, such as 0..1..0.25; to draw "
                   "from it with --sample, put lin: or log: in front");
        values.emplace_back(item);
        return;
    }
    if (range->last < range->first)
        refuse("runs backwards");
    if (range->step <= 0)
        refuse("needs a step above zero");
    const __int128_t count = (__int128_t{range->last} - range->first) / range->step + 1;
    if (count + std::ssize(values) > maxJobsPerSweep)
        throw ErrorException(tooManyValues());
    for (__int128_t index = 0; index < count; ++index)
        values.push_back(range->text(static_cast<std::int64_t>(range->first + index * range->step)));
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
    return tryCall([&] {
        std::vector<std::string> values;
        for (const std::string& item : splitAtCommas(text))
            addValuesOf(trimmed(item), values);
        return values;
    });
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
        items.push_back(asRange ? values[first] + ".." + values[end - 1] : withCommasEscaped(values[first]));
        first = asRange ? end : first + 1;
    }
    return parameter.name + '=' + join(items, ",");
}

} // namespace pitwall
