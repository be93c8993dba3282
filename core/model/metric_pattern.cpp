#include "core/model/metric_pattern.h"

#include "core/base/text.h"
#include "core/model/training.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {

Result<MetricPattern> MetricPattern::parse(std::string_view text) {
    constexpr std::size_t longest = 500;
    const auto refuse = [&, whole = text](std::string_view problem) {
        return badInput(
            fmt::format("'{}' {}; write the line with each number as {{name}}, like 'it {{step}} cost {{cost}}'",
                        abbreviated(whole, 40), problem),
            "metric_pattern");
    };
    if (text.size() > longest)
        return refuse(fmt::format("is longer than {} bytes", longest));
    if (mentions(text, "(?") || mentions(text, "\\d"))
        return refuse("looks like a regular expression");
    MetricPattern pattern{{{.floats = true}}};
    while (!text.empty()) {
        Part& part = pattern.parts.back();
        const std::size_t close = text.find_first_of("{}'\" ", 1);
        if (text.front() == '{' && close != std::string_view::npos && close > 1 && text[close] == '}') {
            part.name = text.substr(1, std::min(close - 1, maxMetricNameBytes));
            text.remove_prefix(close + 1);
            pattern.parts.emplace_back();
            continue;
        }
        if (text.front() == '*' || (text.front() == ' ' && !part.text.empty()))
            pattern.parts.push_back({.floats = text.front() == '*'});
        else if (text.front() != ' ')
            part.text += text.front();
        text.remove_prefix(1);
    }
    if (std::ranges::all_of(pattern.parts, [](const Part& part) { return part.name.empty(); }))
        return refuse("names no number");
    return pattern;
}

} // namespace pitwall
