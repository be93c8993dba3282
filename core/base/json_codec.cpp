#include "core/base/json_codec.h"

#include <fmt/format.h>

#include <charconv>

namespace pitwall::codec {
namespace {

// Our own documents nest a handful of levels; anything much deeper only wastes memory.
constexpr int maxDepth = 64;

bool nestsTooDeeply(std::string_view text) {
    int depth = 0;
    bool inString = false;
    for (std::size_t at = 0; at < text.size() && depth <= maxDepth; ++at) {
        const char c = text[at];
        if (c == '\\')
            ++at;
        else if (c == '"')
            inString = !inString;
        else if (!inString)
            depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    }
    return depth > maxDepth;
}

} // namespace

UnknownWord::UnknownWord(const std::string& word)
    : ErrorException(badInput(fmt::format("this Pitwall does not know the word '{}'", abbreviated(word, 40)))) {}

std::string readText(const Parsed& json) {
    if (json.is_string())
        return json.get<std::string>();
    const auto found = json.find("hex");
    if (found == json.end() || !found->is_string())
        refuse("text", json);

    const auto& hex = found->get_ref<const std::string&>();
    std::string text;
    for (std::size_t at = 0; at < hex.size(); at += 2) {
        const std::string_view pair = std::string_view(hex).substr(at, 2);
        unsigned byte = 0;
        if (pair.size() != 2 || std::from_chars(pair.begin(), pair.end(), byte, 16).ptr != pair.end())
            refuse("pairs of hexadecimal digits", json);
        text += static_cast<char>(byte);
    }
    return text;
}

Parsed parse(std::string_view text) {
    if (nestsTooDeeply(text))
        throw ErrorException(badInput(fmt::format("the JSON nests deeper than {} levels", maxDepth)));
    Parsed json = Parsed::parse(text, nullptr, false);
    if (json.is_discarded())
        throw ErrorException(badInput("the text is not JSON"));
    return json;
}

void refuse(std::string_view expected, const Parsed& found) {
    throw ErrorException(badInput(fmt::format("expected {}, found {}", expected, abbreviated(found.dump(), 40))));
}

} // namespace pitwall::codec
