#pragma once

#include "core/base/enum_words.h"

#include <cstdint>
#include <string>

namespace pitwall::codec {

enum class Style { Lossless, Display };

/// Writes JSON as it goes. Building a library's tree first took several times as long, for every job and reading.
class Writer {
public:
    explicit Writer(Style style, Vocabulary vocabulary = Vocabulary::Current)
        : m_style(style), m_vocabulary(vocabulary) {}

    Style style() const { return m_style; }
    Vocabulary vocabulary() const { return m_vocabulary; }
    std::string take() { return std::move(m_text); }

    void open(char bracket);
    void close(char bracket);
    /// Comes before each item of a list.
    void item();
    /// Comes before each member of an object.
    void key(std::string_view name);

    void literal(std::string_view word) { m_text += word; }
    void number(std::int64_t value);
    void number(double value);
    void text(std::string_view value);

private:
    void quote(std::string_view value);
    void breakLine();

    Style m_style;
    Vocabulary m_vocabulary;
    std::string m_text;
    std::size_t m_depth = 0;
    bool m_justOpened = false;
};

} // namespace pitwall::codec
