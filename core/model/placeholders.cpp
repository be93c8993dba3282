#include "core/model/placeholders.h"

#include "core/base/shell_words.h"
#include "core/base/text.h"

#include <algorithm>

namespace pitwall {
namespace {

/// If `text` starts with a bound {name}, removes it and returns the binding.
const Bindings::value_type* takePlaceholder(std::string_view& text, const Bindings& bindings) {
    if (!text.starts_with('{'))
        return nullptr;
    const auto end = text.find_first_of("{}", 1);
    const auto found = end != std::string::npos && text[end] == '}'
                           ? bindings.find(std::string(text.substr(1, end - 1)))
                           : bindings.end();
    if (found == bindings.end())
        return nullptr;
    text.remove_prefix(end + 1);
    return &*found;
}

/// Follows a script's quoting one character at a time.
class QuoteTracker {
public:
    enum class Context { Bare, SingleQuoted, DoubleQuoted };

    Context context() const { return m_open.empty() ? Context::Bare : m_open.back(); }
    /// Whether a brace here belongs to the shell: it is escaped, or it opens a ${variable} of the shell or of Hydra.
    bool braceIsSyntax() const { return m_escaped || m_previous == '$'; }

    void advance(char c) {
        const char previous = std::exchange(m_previous, m_escaped ? ' ' : c);
        if (std::exchange(m_escaped, false))
            return;
        const Context now = context();
        if (now == Context::SingleQuoted) {
            if (c == '\'')
                m_open.pop_back();
        } else if (m_inComment ||
                   (c == '#' && now == Context::Bare && std::isspace(static_cast<unsigned char>(previous)))) {
            m_inComment = c != '\n';
        } else if (c == '\\') {
            m_escaped = true;
        } else if (c == '(' && (now == Context::Bare || previous == '$')) {
            m_open.push_back(Context::Bare);
        } else if (now == Context::DoubleQuoted ? c == '"' : c == ')' && !m_open.empty()) {
            m_open.pop_back();
        } else if (now == Context::Bare && (c == '\'' || c == '"')) {
            m_open.push_back(c == '"' ? Context::DoubleQuoted : Context::SingleQuoted);
        }
    }

private:
    std::vector<Context> m_open;
    char m_previous = ' ';
    bool m_escaped = false;
    bool m_inComment = false;
};

std::string reference(const std::string& name, QuoteTracker::Context context) {
    std::string variable = "${" + parameterVariable(name) + '}';
    switch (context) {
    case QuoteTracker::Context::Bare:
        return '"' + variable + '"';
    case QuoteTracker::Context::SingleQuoted:
        return "'\"" + variable + "\"'";
    case QuoteTracker::Context::DoubleQuoted:
        break;
    }
    return variable;
}

bool isNumber(std::string_view value) {
    return !value.empty() && value.find_first_not_of("0123456789.e+-") == std::string::npos &&
           value.find_first_of("0123456789") != std::string::npos;
}

} // namespace

std::vector<std::string> placeholdersIn(std::string_view text) {
    std::vector<std::string> names;
    for (auto open = text.find('{'); open != std::string_view::npos; open = text.find('{', open + 1)) {
        const auto close = text.find_first_of("{}", open + 1);
        const bool isSyntax = open > 0 && mentions("$%@{", text.substr(open - 1, 1));
        if (!isSyntax && close != std::string_view::npos && text[close] == '}' &&
            isIdentifier(text.substr(open + 1, close - open - 1)))
            names.emplace_back(text.substr(open + 1, close - open - 1));
    }
    return names;
}

std::string fillText(std::string_view text, const Bindings& bindings) {
    std::string filled;
    for (bool afterDollar = false; !text.empty();) {
        if (const auto* binding = afterDollar ? nullptr : takePlaceholder(text, bindings)) {
            filled += binding->second;
        } else {
            afterDollar = text.front() == '$';
            filled += text.front();
            text.remove_prefix(1);
        }
    }
    return filled;
}

std::string fillScript(std::string_view script, const Bindings& bindings, ScriptUse use) {
    std::string filled;
    QuoteTracker quotes;
    while (!script.empty()) {
        if (const auto* binding = quotes.braceIsSyntax() ? nullptr : takePlaceholder(script, bindings)) {
            const auto& [name, value] = *binding;
            // A number has no syntax in it, and written out it also works in $((...)) and in here-documents.
            const bool inPlace = isNumber(value) || (use == ScriptUse::Display && shellQuoted(value) == value);
            filled += inPlace ? value : reference(name, quotes.context());
            quotes.advance('x');
        } else {
            quotes.advance(script.front());
            filled += script.front();
            script.remove_prefix(1);
        }
    }
    return filled;
}

} // namespace pitwall
