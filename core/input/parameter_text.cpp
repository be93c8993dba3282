#include "core/input/parameter_text.h"

#include "core/base/text.h"

#include <fmt/format.h>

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

} // namespace pitwall
