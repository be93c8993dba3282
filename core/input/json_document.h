#pragma once

#include "core/base/result.h"

#include <vector>

namespace pitwall {

/// A JSON value that remembers its line, and a number's spelling, since a command must get `1e-4` as typed.
struct JsonNode {
    enum class Type { Null, Boolean, Number, Text, List, Object };

    Type type = Type::Null;
    /// Its name in the enclosing object.
    std::string key;
    /// The value of a scalar.
    std::string text;
    std::vector<JsonNode> children;
    int line = 1;

    bool isScalar() const { return type != Type::List && type != Type::Object; }
    const JsonNode* find(std::string_view name) const;
    std::string toJson() const;
};

/// Reads JSON as people write it: with //, # and /* */ comments and trailing commas. Errors start with the line.
Result<JsonNode> parseJsonDocument(std::string_view bytes);

} // namespace pitwall
