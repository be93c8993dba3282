#pragma once

// The named numbers in one line of a log, in whatever way the trainer writes them.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace pitwall {

struct LineField {
    /// Empty for a bare "[ 50/920]".
    std::string_view name;
    double value = 0;
    /// It has neither a point nor an exponent.
    bool isWhole = false;
    /// '=', ':', or a space.
    char separator = ' ';
    bool isBracketed = false;
    /// Of "120/500".
    std::optional<std::int64_t> total;
    /// Of "4.81 (4.93)".
    std::optional<double> mean;

    /// The value, if it can count steps or epochs.
    std::optional<std::int64_t> count() const {
        constexpr double largest = 1e15;
        const std::int64_t whole = value >= 0 && value < largest ? static_cast<std::int64_t>(value) : 0;
        return static_cast<double>(whole) == value ? std::optional(whole) : std::nullopt;
    }
};

/// It keeps its memory from one line to the next. Names point into the line, or last until the next.
class LineFields {
public:
    /// `loss=0.4`, `lm loss: 6.4 |`, `step 10/100`, and the members of a JSON object or a Python dict.
    void scan(std::string_view line);
    void clear();
    void add(const LineField& field) { m_fields.push_back(field); }

    const std::vector<LineField>& all() const { return m_fields; }
    bool isDictionary() const { return m_isDictionary; }

private:
    bool scanRound(std::string_view line);
    void scanText(std::string_view text);
    void scanDictionary(std::string_view text);

    std::vector<LineField> m_fields;
    std::deque<std::string> m_joinedNames;
    bool m_isDictionary = false;
};

/// What names a run or places a line, and measures nothing: "v_num", "pid", "timestamp".
bool isLabelField(const LineField& field);

inline bool isAlphabetic(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

inline bool isDigit(char c) {
    return c >= '0' && c <= '9';
}

/// Takes a number from the front: "1.8e-3", "6,120", "-inf", "NaN". It leaves the text alone if there is none.
std::optional<LineField> takeNumber(std::string_view& text);
/// Takes digits that make a count of at most 15 places, after any spaces.
std::optional<std::int64_t> takeCount(std::string_view& text);

inline void skipSpaces(std::string_view& text) {
    while (!text.empty() && text.front() == ' ')
        text.remove_prefix(1);
}

/// Takes `lead` from the front if it is there, after any spaces.
[[gnu::always_inline]] inline bool takeLead(std::string_view& text, std::string_view lead) {
    std::string_view rest = text;
    skipSpaces(rest);
    if (!rest.starts_with(lead))
        return false;
    text = rest.substr(lead.size());
    return true;
}

} // namespace pitwall
