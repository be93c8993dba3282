#include "core/base/shell_words.h"

#include "core/base/text.h"

#include <algorithm>

namespace pitwall {
namespace {

bool isOneOf(char c, std::string_view set) {
    return set.find(c) != std::string_view::npos;
}

class WordSplitter {
public:
    explicit WordSplitter(std::string_view text) : m_rest(text) {}

    Result<CommandLine> run() {
        while (!m_rest.empty() && !m_line.needsShell) {
            const char c = take();
            if (c == '\'' || c == '"') {
                if (!readQuoted(c))
                    return badInput(c == '"' ? "a double quote is never closed" : "a single quote is never closed");
            } else {
                readUnquoted(c);
            }
        }
        endWord();
        constexpr auto builtins =
            std::to_array<std::string_view>({"cd", "source", ".", "export", "exec", "exit", "eval", "time", "ulimit",
                                             "umask", "set", "module", "!", "{"});
        if (!m_line.words.empty() && std::ranges::count(builtins, m_line.words.front()) > 0)
            m_line.needsShell = true;
        return std::move(m_line);
    }

private:
    char take() {
        const char c = m_rest.front();
        m_rest.remove_prefix(1);
        return c;
    }

    std::string& word() { return m_word ? *m_word : m_word.emplace(); }

    bool readQuoted(char quote) {
        std::string& text = word();
        while (!m_rest.empty()) {
            const char c = take();
            if (c == quote)
                return true;
            if (quote == '"' && c == '\\' && !m_rest.empty() && isOneOf(m_rest.front(), "$`\"\\\n")) {
                if (const char escaped = take(); escaped != '\n')
                    text += escaped;
            } else {
                m_line.needsShell |= quote == '"' && isOneOf(c, "$`");
                text += c;
            }
        }
        return m_line.needsShell;
    }

    void readUnquoted(char c) {
        if (c == '\\' && !m_rest.empty()) {
            if (m_rest.starts_with("\r\n"))
                take();
            if (const char escaped = take(); escaped != '\n')
                word() += escaped;
        } else if (isOneOf(c, " \t\r\n")) {
            endWord();
            m_commandEnded |= c == '\n' && !m_line.words.empty();
        } else if (c == '#' && !m_word) {
            m_rest.remove_prefix(std::min(m_rest.size(), m_rest.find('\n')));
        } else {
            const bool expandsHome = c == '~' && (!m_word || m_word->ends_with('=') || m_word->ends_with(':'));
            m_line.needsShell |= isOneOf(c, "|&;<>()$`*?") || expandsHome || (c == '{' && startsBraceList());
            m_isAssignment |= c == '=' && m_line.words.empty() && isIdentifier(word());
            word() += c;
        }
    }

    /// Tells the shell's {a,b} and {1..3} from a parameter's {name}.
    bool startsBraceList() const {
        const std::string_view inside = m_rest.substr(0, m_rest.find_first_of("} "));
        return inside.find(',') != std::string::npos || inside.find("..") != std::string::npos;
    }

    void endWord() {
        if (m_word) {
            m_line.needsShell |= m_commandEnded;
            (m_isAssignment ? m_line.assignments : m_line.words).push_back(std::move(*m_word));
        }
        m_word.reset();
        m_isAssignment = false;
    }

    std::string_view m_rest;
    CommandLine m_line;
    std::optional<std::string> m_word;
    bool m_isAssignment = false;
    bool m_commandEnded = false;
};

std::string singleQuoted(std::string_view text) {
    return '\'' + join(split(text, '\''), R"('\'')") + '\'';
}

} // namespace

Result<CommandLine> parseCommandLine(std::string_view text) {
    return WordSplitter(text).run();
}

std::string shellQuoted(std::string_view text) {
    const auto isPlain = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) || isOneOf(c, "_-+=/.,:@%{}");
    };
    const bool mayBeBraceList = text.find('{') != std::string::npos &&
                                (text.find(',') != std::string::npos || text.find("..") != std::string::npos);
    return !text.empty() && std::ranges::all_of(text, isPlain) && !mayBeBraceList ? std::string(text)
                                                                                  : singleQuoted(text);
}

std::string commandText(const std::vector<std::string>& command, bool shell) {
    if (shell)
        return join(command, " ");
    std::vector<std::string> words;
    for (const std::string& word : command) {
        const bool wouldAssign = words.empty() && word.find('=') != std::string::npos;
        words.push_back(wouldAssign ? singleQuoted(word) : shellQuoted(word));
    }
    return join(words, " ");
}

} // namespace pitwall
