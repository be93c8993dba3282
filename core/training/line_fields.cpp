#include "core/training/line_fields.h"

#include "core/base/text.h"
#include "core/model/metric_names.h"

#include <array>
#include <charconv>
#include <cmath>

namespace pitwall {
namespace {

constexpr std::size_t mostFields = 512;
constexpr std::size_t deepestDictionary = 8;

constexpr auto nameCharacters = [] {
    std::array<bool, 256> table{};
    for (const char c : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/@.-"))
        table[static_cast<unsigned char>(c)] = true;
    return table;
}();

bool isOfName(char c) {
    return nameCharacters[static_cast<unsigned char>(c)];
}

bool isQualifier(std::string_view word) {
    if (word.ends_with('.'))
        word.remove_suffix(1);
    return word == "D" || word == "G" ||
           isAnyWord(word,
                     {"train",  "training", "val",      "valid", "validation",     "test", "eval",          "dev",
                      "lm",     "grad",     "learning", "avg",   "average",        "mean", "total",         "best",
                      "global", "packet",   "running",  "gen",   "generator",      "disc", "discriminator", "actor",
                      "critic", "policy",   "value",    "recon", "reconstruction", "kl",   "cls",           "reg",
                      "aux",    "ce",       "content",  "style"});
}

/// Numbers in a date, a time of day, a version, a hash or a checkpoint's name are no readings.
bool endsCleanly(std::string_view rest) {
    if (rest.size() >= 2 && (rest[0] == ':' || rest[0] == '-' || rest[0] == '.') &&
        (isDigit(rest[1]) || (rest[0] != ':' && isAlphabetic(rest[1]))))
        return false;
    if (rest.starts_with('/') && rest.size() > 1 && isAlphabetic(rest[1]))
        return !mentions(rest.substr(0, rest.substr(0, 32).find_first_of(" ,\t")), ".");
    std::size_t unit = 0;
    while (unit < rest.size() && isAlphabetic(rest[unit]))
        ++unit;
    return unit <= 3 && (unit == rest.size() || (!isDigit(rest[unit]) && rest[unit] != '_'));
}

/// "tensor(0.5, ..." and "np.float32(0.5)".
void skipWrapper(std::string_view& text) {
    if (text.starts_with("tensor(") || text.starts_with("np.float") || text.starts_with("Array("))
        text.remove_prefix(text.substr(0, 12).find('(') + 1);
}

bool startsLikeNumber(std::string_view text) {
    return !text.empty() && (isDigit(text.front()) || text.front() == '-' || text.front() == '.' ||
                             isAnyWord(text.substr(0, 3), {"nan", "inf"}));
}

/// A number with what may follow it: a total, or a running mean.
std::optional<LineField> takeValue(std::string_view& text) {
    std::string_view rest = text;
    auto field = takeNumber(rest);
    if (!field || !endsCleanly(rest))
        return std::nullopt;
    if (std::string_view after = rest; field->isWhole && (takeLead(after, "/") || takeLead(after, "of "))) {
        skipSpaces(after);
        if (const auto total = takeNumber(after); total && total->isWhole && !after.starts_with('/')) {
            field->total = total->count();
            rest = after;
        }
    } else if (takeLead(after, "(")) {
        skipSpaces(after);
        if (const auto mean = takeNumber(after); mean && after.starts_with(')'))
            field->mean = mean->value;
    }
    text = rest;
    return field;
}

/// "120/500" or "3 of 9". A quick look, since most numbers with no name are dates and times.
bool startsCounter(std::string_view text) {
    if (text.empty() || !isDigit(text.front()))
        return false;
    while (!text.empty() && (isDigit(text.front()) || text.front() == ','))
        text.remove_prefix(1);
    return takeLead(text, "/") || takeLead(text, "of ");
}

/// A word, with any brackets that it holds whole: "Epoch(train)", "metrics/mAP50(B)".
std::string_view takeName(std::string_view& text) {
    std::size_t end = 0;
    while (end < text.size() && isOfName(text[end]))
        ++end;
    if (end < text.size() && text[end] == '(') {
        std::size_t close = end + 1;
        while (close < text.size() && isAlphabetic(text[close]))
            ++close;
        end = close < text.size() && text[close] == ')' ? close + 1 : end;
    }
    const std::string_view name = text.substr(0, end);
    text.remove_prefix(end);
    return name;
}

/// Between bars a name may have several words: "| elapsed time per iteration (ms): 842.1 |".
std::optional<LineField> takeCell(std::string_view& text) {
    constexpr std::size_t longestName = 48;
    skipSpaces(text);
    const std::string_view head = text.substr(0, longestName);
    const auto endsName = [](char c) {
        return isDigit(c) || c == ':' || c == '|' || c == '=' || c == ',' || c == '.' || c == '[';
    };
    const auto colon = static_cast<std::size_t>(std::ranges::find_if(head, endsName) - head.begin());
    if (colon == head.size() || text[colon] != ':' || !isAlphabetic(text.front()))
        return std::nullopt;
    std::string_view rest = text.substr(colon + 1);
    skipSpaces(rest);
    auto field = takeValue(rest);
    if (std::string_view after = rest; !field || !takeLead(after, "|"))
        return std::nullopt;
    field->name = trimmed(text.substr(0, colon));
    field->separator = ':';
    text = rest;
    return field;
}

/// The text within the quotes that it starts with.
std::string_view takeQuoted(std::string_view& text) {
    std::size_t end = 1;
    while (end < text.size() && text[end] != text.front())
        end += text[end] == '\\' ? 2U : 1U;
    const std::string_view inside = text.substr(1, end - 1);
    text.remove_prefix(std::min(end + 1, text.size()));
    return inside;
}

bool isQuote(char c) {
    return c == '"' || c == '\'';
}

} // namespace

bool isLabelField(const LineField& field) {
    constexpr double secondsSince1970 = 1e9;
    return field.name.empty() || field.name.size() > maxMetricNameBytes || field.name.ends_with(".py") ||
           isAnyWord(field.name,
                     {"v_num",      "pid",   "rank", "local_rank", "seed",  "timestamp", "ts",   "_timestamp",
                      "lineno",     "level", "eta",  "info",       "debug", "warning",   "line", "max_steps",
                      "max_epochs", "at",    "in",   "of",         "to",    "for",       "and"}) ||
           (field.value > secondsSince1970 && isAnyWord(field.name, {"time", "wall_time", "created", "t"}));
}

std::optional<LineField> takeNumber(std::string_view& text) {
    LineField field;
    const char* end = text.data() + text.size();
    const auto [stop, problem] = std::from_chars(text.data(), end, field.value);
    // "info" and "nano" only begin like numbers.
    if (problem != std::errc() || (!std::isfinite(field.value) && stop != end && (isAlphabetic(*stop) || *stop == '_')))
        return std::nullopt;
    const char* next = stop[-1] == '.' ? stop - 1 : stop;
    field.isWhole = std::all_of(text.data() + (text.front() == '-' ? 1 : 0), next, isDigit);
    const auto isGroup = [&] {
        return end - next >= 4 && next[0] == ',' && std::all_of(next + 1, next + 4, isDigit) &&
               (end - next == 4 || !isDigit(next[4]));
    };
    for (const bool mayGroup = field.isWhole && next - text.data() <= 3; mayGroup && field.isWhole && isGroup();) {
        double group = 0;
        const char* after = std::from_chars(next + 1, end, group, std::chars_format::fixed).ptr;
        field.value = field.value * 1000 + std::copysign(group, field.value);
        field.isWhole = after <= next + 5;
        next = after;
    }
    text.remove_prefix(static_cast<std::size_t>(next - text.data()));
    return field;
}

std::optional<std::int64_t> takeCount(std::string_view& text) {
    skipSpaces(text);
    std::int64_t count = 0;
    std::size_t digits = 0;
    for (; digits < text.size() && isDigit(text[digits]); ++digits) {
        if (digits == 15)
            return std::nullopt;
        count = count * 10 + (text[digits] - '0');
    }
    text.remove_prefix(digits);
    return digits > 0 ? std::optional(count) : std::nullopt;
}

void LineFields::clear() {
    m_fields.clear();
    if (!m_joinedNames.empty())
        m_joinedNames.clear();
    m_isDictionary = false;
}

void LineFields::scan(std::string_view line) {
    clear();
    if (line.starts_with('[') && scanRound(line))
        return;
    const std::size_t brace = line.find('{');
    std::string_view inside = brace == std::string_view::npos ? std::string_view() : line.substr(brace + 1);
    skipSpaces(inside);
    m_isDictionary = !inside.empty() && isQuote(inside.front());
    scanText(m_isDictionary ? line.substr(0, brace) : line);
    if (m_isDictionary)
        scanDictionary(inside);
}

/// The counters that have no names: "[1,  2000] loss: 2.2", or a boosting round's "[8]\tvalid_0's l2: 0.04\t...".
bool LineFields::scanRound(std::string_view line) {
    const auto counter = [](std::string_view name, std::int64_t count) {
        return LineField{name, static_cast<double>(count), true, '='};
    };
    line.remove_prefix(1);
    const auto first = takeCount(line);
    if (!first)
        return false;
    if (takeLead(line, "]\t")) {
        m_fields.push_back(counter("iter", *first));
        while (!line.empty() && m_fields.size() < mostFields) {
            const std::string_view cell = line.substr(0, line.find('\t'));
            line.remove_prefix(std::min(cell.size() + 1, line.size()));
            std::string_view value = trimmed(cell.substr(cell.rfind(':') + 1));
            if (auto field = mentions(cell, ":") ? takeNumber(value) : std::nullopt)
                m_fields.push_back({cell.substr(0, cell.rfind(':')), field->value, false, '='});
        }
        return true;
    }
    const auto second = takeLead(line, ",") ? takeCount(line) : std::nullopt;
    if (!second || !takeLead(line, "] "))
        return false;
    m_fields = {counter("epoch", *first), counter("batch_idx", *second)};
    scanText(line);
    return true;
}

void LineFields::scanText(std::string_view text) {
    const char* start = text.data();
    // The word before, if only a space stands between.
    std::string_view earlier;
    for (skipSpaces(text); !text.empty() && m_fields.size() < mostFields; skipSpaces(text)) {
        const char first = text.front();
        if (!isAlphabetic(first) && first != '_') {
            const bool isNumeric = isDigit(first);
            std::optional<LineField> field;
            if (!isNumeric)
                text.remove_prefix(1);
            if (first == '|') {
                field = takeCell(text);
            } else if (first == '[' || isNumeric) {
                skipSpaces(text);
                field = startsCounter(text) ? takeValue(text) : std::nullopt;
                if (!field && isNumeric)
                    takeName(text);
                if (field)
                    field->isBracketed = !isNumeric;
            }
            // "03/02 10:15:07" is a date.
            const bool isDate = isNumeric && text.size() > 3 && isDigit(text[1]) && text[3] == ':';
            if (field && !isDate && (field->total || first == '|')) {
                // The first of "[0/5][50/1583]".
                if (field->isBracketed && m_fields.size() == 1 && m_fields.front().name.empty())
                    m_fields.front().name = "epoch";
                m_fields.push_back(*field);
            }
            earlier = {};
            continue;
        }

        const std::string_view word = takeName(text);
        const std::string_view before = std::exchange(earlier, word);
        std::string_view rest = text;
        const char separator = takeLead(rest, "=") ? '=' : takeLead(rest, ":") ? ':' : ' ';
        const bool isBracketed = takeLead(rest, "[");
        skipSpaces(rest);
        if (rest.empty())
            return;
        // A value in quotes is passed over whole, as is logfmt's msg="step 5 failed".
        std::string_view quoted = separator == '=' && isQuote(rest.front()) ? takeQuoted(rest) : std::string_view();
        if (quoted.data())
            text = rest;
        std::string_view& value = quoted.data() ? quoted : rest;
        skipWrapper(value);
        if (!startsLikeNumber(value))
            continue;
        auto field = takeValue(value);
        if (!field || !quoted.empty())
            continue;
        // Not the value in "phase=train loss=0.4".
        const bool joins = !before.empty() && before.data() + before.size() + 1 == word.data() &&
                           (before.data() == start || before.data()[-1] != '=') && isQualifier(before);
        field->name = joins ? std::string_view(before.data(), before.size() + 1 + word.size()) : word;
        field->separator = separator;
        field->isBracketed = isBracketed;
        // "Accuracy: 9800/10000".
        if (field->total > 0 && kindOfMetric(field->name) == MetricKind::Score)
            field = {field->name, field->value / static_cast<double>(field->total.value_or(1)), false, separator};
        m_fields.push_back(*field);
        // Its unit is no name.
        while (!rest.empty() && isOfName(rest.front()))
            rest.remove_prefix(1);
        text = rest;
        earlier = {};
    }
}

void LineFields::scanDictionary(std::string_view text) {
    std::vector<std::string_view> outer;
    int lists = 0;
    while (!text.empty() && m_fields.size() < mostFields && outer.size() < deepestDictionary) {
        const char first = text.front();
        if (!isQuote(first)) {
            text.remove_prefix(1);
            lists += static_cast<int>(first == '[') - static_cast<int>(first == ']');
            if (first == '}' && lists <= 0 && outer.empty())
                return;
            if (first == '}' && lists <= 0)
                outer.pop_back();
            continue;
        }
        const std::string_view key = takeQuoted(text);
        if (lists > 0 || !takeLead(text, ":"))
            continue;
        if (takeLead(text, "{")) {
            outer.push_back(key);
            continue;
        }
        skipSpaces(text);
        std::string_view quoted = !text.empty() && isQuote(text.front()) ? takeQuoted(text) : std::string_view();
        std::string_view& value = quoted.data() ? quoted : text;
        skipWrapper(value);
        auto field = value.empty() ? std::nullopt : takeValue(value);
        if (!field || !quoted.empty() || key.empty())
            continue;
        field->name = key;
        field->separator = '=';
        if (!outer.empty()) {
            std::string& joined = m_joinedNames.emplace_back();
            for (const std::string_view part : outer)
                (joined += part) += '/';
            field->name = joined += key;
        }
        m_fields.push_back(*field);
    }
}

} // namespace pitwall
