#pragma once

// The definitions behind json.h. Include this only where PITWALL_JSON_CODEC is used.

#include "core/base/clock.h"
#include "core/base/ids.h"
#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/base/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>

namespace pitwall::codec {

using Parsed = nlohmann::json;

std::string readText(const Parsed& json);

Parsed parse(std::string_view text);
[[noreturn]] void refuse(std::string_view expected, const Parsed& found);

template <class T>
bool isPresent(const T& value) {
    if constexpr (isA<T, std::optional>)
        return value.has_value();
    else if constexpr (std::is_floating_point_v<T>)
        return std::isfinite(value);
    else
        return true;
}

template <class T>
void write(Writer& out, const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
        out.literal(value ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
        out.number(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
        out.number(double{value});
    } else if constexpr (std::is_same_v<T, std::string>) {
        out.text(value);
    } else if constexpr (std::is_same_v<T, JobId> || std::is_same_v<T, BatchId> || std::is_same_v<T, EventId>) {
        out.text(toString(value));
    } else if constexpr (std::is_same_v<T, TimePoint>) {
        out.text(formatTimestamp(value));
    } else if constexpr (std::is_same_v<T, Duration>) {
        out.number(toSeconds(value));
    } else if constexpr (std::is_enum_v<T>) {
        out.text(nameOf(value, out.vocabulary()));
    } else if constexpr (requires { T::spellsNonFinite; }) {
        if (std::isfinite(value.number))
            out.number(value.number);
        else
            out.text(std::isnan(value.number) ? "nan" : value.number > 0 ? "inf" : "-inf");
    } else if constexpr (isA<T, std::optional>) {
        value ? write(out, *value) : out.literal("null");
    } else if constexpr (isA<T, std::vector>) {
        out.open('[');
        for (const auto& item : value) {
            out.item();
            write(out, item);
        }
        out.close(']');
    } else if constexpr (isA<T, std::map>) {
        out.open('{');
        for (const auto& [key, item] : value) {
            out.key(key);
            write(out, item);
        }
        out.close('}');
    } else {
        out.open('{');
        T::describe(value, [&](const char* key, const auto& member) {
            if (out.style() == Style::Display || isPresent(member)) {
                out.key(key);
                write(out, member);
            }
        });
        out.close('}');
    }
}

template <class T>
std::string written(const T& value, Style style, Vocabulary vocabulary = Vocabulary::Current) {
    Writer out(style, vocabulary);
    write(out, value);
    return out.take();
}

template <class T>
T required(const std::optional<T>& value, std::string_view expected, const Parsed& json) {
    if (!value)
        refuse(expected, json);
    return *value;
}

template <class Enum>
concept IsLeftOut = std::is_same_v<decltype(enumFallback(Enum{})), LeftOut>;

/// Thrown for a word that is to be left out. With no list around it, it is an error like any other.
struct UnknownWord : ErrorException {
    explicit UnknownWord(const std::string& word);
};

template <class Enum>
Enum readWord(const Parsed& json) {
    const std::string word = readText(json);
    if (const auto known = enumNamed<Enum>(word))
        return *known;
    if constexpr (IsLeftOut<Enum>)
        throw UnknownWord(word);
    else if constexpr (requires { enumFallback(Enum{}); })
        return enumFallback(Enum{});
    else
        throw ErrorException(UnknownWord(word).error());
}

template <class T>
void read(const Parsed& json, T& value) {
    const auto expect = [&](bool holds, std::string_view expected) {
        if (!holds)
            refuse(expected, json);
    };
    if constexpr (std::is_same_v<T, bool>) {
        expect(json.is_boolean(), "true or false");
        value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
        expect(json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()), "a whole number in range");
        value = json.get<T>();
    } else if constexpr (std::is_floating_point_v<T>) {
        expect(json.is_number(), "a number");
        value = json.get<T>();
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = readText(json);
    } else if constexpr (std::is_same_v<T, JobId>) {
        value = required(parseJobId(readText(json)), "a job's id", json);
    } else if constexpr (std::is_same_v<T, BatchId>) {
        value = required(parseBatchId(readText(json)), "a sweep's id", json);
    } else if constexpr (std::is_same_v<T, EventId>) {
        value = required(parseEventId(readText(json)), "an event's id", json);
    } else if constexpr (std::is_same_v<T, TimePoint>) {
        const auto ours = parseTimestamp(readText(json));
        value = required(ours ? ours : parseRfc3339(readText(json)), "a time", json);
    } else if constexpr (std::is_same_v<T, Duration>) {
        expect(json.is_number(), "a number of seconds");
        value = fromSeconds(json.get<double>());
    } else if constexpr (std::is_enum_v<T>) {
        value = readWord<T>(json);
    } else if constexpr (requires { T::spellsNonFinite; }) {
        value.number = json.is_number() ? json.get<double>() : std::strtod(readText(json).c_str(), nullptr);
    } else if constexpr (isA<T, std::optional>) {
        if (json.is_null())
            return;
        if constexpr (IsLeftOut<typename T::value_type>)
            value = enumNamed<typename T::value_type>(readText(json));
        else
            read(json, value.emplace());
    } else if constexpr (isA<T, std::vector>) {
        expect(json.is_array(), "a list");
        value.clear();
        for (const Parsed& item : json) {
            try {
                read(item, value.emplace_back());
            } catch (const UnknownWord&) {
                value.pop_back();
            }
        }
    } else if constexpr (isA<T, std::map>) {
        expect(json.is_object(), "an object");
        for (const auto& item : json.items())
            read(item.value(), value[item.key()]);
    } else {
        expect(json.is_object(), "an object");
        T::describe(value, [&](const char* key, auto& member) {
            if (const auto found = json.find(std::string_view(key)); found != json.end())
                read(*found, member);
        });
    }
}

} // namespace pitwall::codec

namespace pitwall {

template <class T>
std::string encode(const T& value, Vocabulary vocabulary) {
    return codec::written(value, codec::Style::Lossless, vocabulary);
}

template <class T>
Result<T> decode(std::string_view json) {
    return tryCall([&] {
        T value{};
        codec::read(codec::parse(json), value);
        return value;
    });
}

template <class T>
std::string displayJson(const T& value) {
    return codec::written(value, codec::Style::Display);
}

} // namespace pitwall

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define PITWALL_JSON_CODEC(Type)                                                                                       \
    template std::string encode(const Type&, Vocabulary);                                                              \
    template Result<Type> decode(std::string_view);                                                                    \
    template std::string displayJson(const Type&)
// NOLINTEND(bugprone-macro-parentheses)
