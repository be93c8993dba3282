#include "core/input/json_document.h"

#include "core/base/text.h"
#include "core/input/text_file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <sstream>

namespace pitwall {
namespace {

using Json = nlohmann::json;
using Type = JsonNode::Type;

constexpr std::size_t maxDepth = 32;
constexpr std::size_t maxValues = 2'000'000;

/// Overwrites comments and trailing commas with spaces, so that every position stays where it was.
void blankOutExtras(std::string& text) {
    std::size_t comma = std::string::npos;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view rest = std::string_view(text).substr(at);
        if (rest.starts_with("//") || rest.starts_with('#') ||
            (rest.starts_with("/*") && rest.find("*/", 2) != std::string::npos)) {
            const std::size_t length =
                rest.starts_with("/*") ? rest.find("*/", 2) + 2 : std::min(rest.find('\n'), rest.size());
            std::replace_if(
                &text[at], &text[at] + length, [](char c) { return c != '\n'; }, ' ');
        } else if (rest.front() == '"') {
            for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at)
                at += text[at] == '\\' ? 1U : 0U;
            comma = std::string::npos;
        } else if (!trimmed(rest.substr(0, 1)).empty()) {
            if ((rest.front() == ']' || rest.front() == '}') && comma != std::string::npos)
                text[comma] = ' ';
            comma = rest.front() == ',' ? at : std::string::npos;
        }
    }
}

class TreeBuilder : public nlohmann::json_sax<Json> {
public:
    explicit TreeBuilder(const std::string& text) : m_text(text), m_stream(text) {}

    Result<JsonNode> build() {
        if (!Json::sax_parse(m_stream, this))
            return badInput(fmt::format("line {}: {}", currentLine(), m_problem));
        return std::move(m_open.front().children.front());
    }

    bool null() override { return add(Type::Null, "null"); }
    bool boolean(bool value) override { return add(Type::Boolean, value ? "true" : "false"); }
    bool number_integer(std::int64_t value) override { return add(Type::Number, std::to_string(value)); }
    bool number_unsigned(std::uint64_t value) override { return add(Type::Number, std::to_string(value)); }
    bool number_float(double, const std::string& spelling) override {
        // The library puts the locale's decimal point in.
        return add(Type::Number, join(split(spelling, ','), "."));
    }
    bool string(std::string& value) override { return add(Type::Text, std::move(value)); }
    bool binary(binary_t&) override { return false; }
    bool start_object(std::size_t) override { return open(Type::Object); }
    bool start_array(std::size_t) override { return open(Type::List); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(std::string& name) override {
        m_key = name;
        return m_keys.back().insert(name).second || refuse(fmt::format("'{}' is given twice", abbreviated(name, 60)));
    }

    bool parse_error(std::size_t, const std::string& token, const Json::exception& error) override {
        if (token.ends_with('\xE2') || token.ends_with('\''))
            return refuse("JSON needs straight double quotes (\")");
        if (token.ends_with('\xC2'))
            return refuse("there is a no-break space or a similar character; retype it");
        const std::string_view message = error.what();
        const auto detail = message.find(" - ");
        return refuse(abbreviated(detail == std::string::npos ? message : message.substr(detail + 3), 200));
    }

private:
    int currentLine() {
        const auto read = m_stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
        // The last character read may be the newline that ended a token.
        for (; m_counted + 1 < static_cast<std::size_t>(read); ++m_counted)
            m_line += m_text[m_counted] == '\n' ? 1 : 0;
        return m_line;
    }

    bool refuse(std::string problem) {
        m_problem = std::move(problem);
        return false;
    }

    bool count() {
        return ++m_values <= maxValues || refuse(fmt::format("it has more values than the limit of {}", maxValues));
    }

    bool add(Type type, std::string text) {
        m_open.back().children.push_back({type, std::exchange(m_key, {}), std::move(text), {}, currentLine()});
        return count();
    }

    bool open(Type type) {
        m_open.push_back({type, std::exchange(m_key, {}), {}, {}, currentLine()});
        m_keys.emplace_back();
        return m_keys.size() <= maxDepth ? count() : refuse(fmt::format("it nests deeper than {} levels", maxDepth));
    }

    bool close() {
        JsonNode finished = std::move(m_open.back());
        m_open.pop_back();
        m_keys.pop_back();
        m_open.back().children.push_back(std::move(finished));
        return true;
    }

    const std::string& m_text;
    std::istringstream m_stream;
    std::vector<JsonNode> m_open{JsonNode()};
    std::vector<std::set<std::string>> m_keys;
    std::string m_key;
    std::string m_problem;
    std::size_t m_values = 0;
    std::size_t m_counted = 0;
    int m_line = 1;
};

} // namespace

const JsonNode* JsonNode::find(std::string_view name) const {
    const auto found = std::ranges::find(children, name, &JsonNode::key);
    return found == children.end() ? nullptr : &*found;
}

std::string JsonNode::toJson() const {
    if (isScalar())
        return type == Type::Text ? Json(text).dump() : text;
    std::vector<std::string> items;
    items.reserve(children.size());
    for (const JsonNode& child : children)
        items.push_back((type == Type::Object ? Json(child.key).dump() + ':' : "") + child.toJson());
    return type == Type::Object ? '{' + join(items, ",") + '}' : '[' + join(items, ",") + ']';
}

Result<JsonNode> parseJsonDocument(std::string_view bytes) {
    auto text = normalizedText(bytes);
    if (!text)
        return text.error();
    blankOutExtras(*text);
    if (trimmed(*text).empty())
        return badInput("it is empty");
    return TreeBuilder(*text).build();
}

} // namespace pitwall
