#pragma once

// The definitions behind json.h. Include this only where PITWALL_JSON_CODEC is used.

#include "core/model/clock.h"
#include "core/model/ids.h"
#include "core/model/json.h"
#include "core/model/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace pitwall::codec {

using Written = nlohmann::ordered_json;
using Parsed = nlohmann::json;

enum class Style { Lossless, Display };

template <class T, template <class...> class Template>
inline constexpr bool isA = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool isA<Template<Arguments...>, Template> = true;

Written writeText(const std::string& text, Style style);
std::string readText(const Parsed& json);
std::string dump(const Written& json, Style style);
Parsed parse(std::string_view text);
[[noreturn]] void refuse(std::string_view expected, const Parsed& found);

template <class T>
Written write(const T& value, Style style) {
    if constexpr (std::is_arithmetic_v<T>) {
        return value;
    } else if constexpr (std::is_same_v<T, std::string>) {
        return writeText(value, style);
    } else if constexpr (std::is_same_v<T, JobId> || std::is_same_v<T, BatchId> || std::is_same_v<T, EventId>) {
        return toString(value);
    } else if constexpr (std::is_same_v<T, TimePoint>) {
        return formatTimestamp(value);
    } else if constexpr (std::is_same_v<T, Duration>) {
        return toSeconds(value);
    } else if constexpr (std::is_enum_v<T>) {
        return std::string(nameOf(value));
    } else if constexpr (isA<T, std::optional>) {
        return value ? write(*value, style) : Written();
    } else if constexpr (isA<T, std::vector>) {
        Written array = Written::array();
        for (const auto& item : value)
            array.push_back(write(item, style));
        return array;
    } else if constexpr (isA<T, std::map>) {
        Written object = Written::object();
        for (const auto& [key, item] : value)
            object.emplace(key, write(item, style));
        return object;
    } else {
        // Growing this vector would copy every member written so far, as its keys are const.
        std::size_t keyCount = 0;
        T::describe(value, [&](const char*, const auto&) { ++keyCount; });
        Written::object_t object;
        object.reserve(keyCount);
        T::describe(value, [&](const char* key, const auto& member) {
            if (Written json = write(member, style); style == Style::Display || !json.is_null())
                object.emplace_back(key, std::move(json));
        });
        return object;
    }
}

template <class T>
T required(const std::optional<T>& value, std::string_view expected, const Parsed& json) {
    if (!value)
        refuse(expected, json);
    return *value;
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
        value = required(parseTimestamp(readText(json)), "a time", json);
    } else if constexpr (std::is_same_v<T, Duration>) {
        expect(json.is_number(), "a number of seconds");
        value = fromSeconds(json.get<double>());
    } else if constexpr (std::is_enum_v<T>) {
        value = required(enumNamed<T>(readText(json)), "a known name", json);
    } else if constexpr (isA<T, std::optional>) {
        if (!json.is_null())
            read(json, value.emplace());
    } else if constexpr (isA<T, std::vector>) {
        expect(json.is_array(), "a list");
        value.clear();
        for (const Parsed& item : json)
            read(item, value.emplace_back());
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
std::string encode(const T& value) {
    return codec::dump(codec::write(value, codec::Style::Lossless), codec::Style::Lossless);
}

template <class T>
Result<T> decode(std::string_view json) {
    return attempt([&] {
        T value{};
        codec::read(codec::parse(json), value);
        return value;
    });
}

template <class T>
std::string displayJson(const T& value) {
    return codec::dump(codec::write(value, codec::Style::Display), codec::Style::Display);
}

} // namespace pitwall

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define PITWALL_JSON_CODEC(Type)                                                                                       \
    template std::string encode(const Type&);                                                                          \
    template Result<Type> decode(std::string_view);                                                                    \
    template std::string displayJson(const Type&)
// NOLINTEND(bugprone-macro-parentheses)
