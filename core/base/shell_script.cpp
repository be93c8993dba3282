#include "core/base/shell_script.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

using Joint = ShellCommand::Joint;

bool isAssignment(std::string_view word) {
    const auto end = word.find_first_of("+=[");
    return end != std::string_view::npos && word.find('=') != std::string_view::npos &&
           isIdentifier(word.substr(0, end));
}

} // namespace

std::string_view fileName(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

bool isShell(std::string_view program) {
    return isAmong(fileName(program), {"sh", "bash", "dash", "zsh", "ksh"});
}

std::span<const ShellWord> ShellCommand::invocation() const {
    bool wrapped = false;
    const auto first = std::ranges::find_if(words, [&](const ShellWord& word) {
        const std::string_view text = word.text;
        if (isAmong(fileName(text), {"nohup", "env", "exec", "command", "time", "nice", "stdbuf", "setsid", "sudo"}))
            return !(wrapped = true);
        return !isAssignment(text) && !(wrapped && (text.starts_with('-') || parseInteger(text)));
    });
    return {first, words.end()};
}

std::string_view ShellCommand::program() const {
    const auto called = invocation();
    return called.empty() ? "" : fileName(called.front().text);
}

bool ShellCommand::setsUp() const {
    const auto called = invocation();
    if (called.empty())
        return !words.empty() && isAssignment(words.front().text);
    const std::string_view argument = called.size() > 1 ? std::string_view(called[1].text) : "";
    if (isAmong(program(), {"conda", "mamba", "micromamba", "pyenv", "spack"}))
        return isAmong(argument, {"activate", "deactivate", "shell", "load"}) ||
               (argument == "env" && called.size() > 2 && called[2].text == "activate");
    if (program() == "eval")
        return argument.starts_with("$(") || argument.starts_with('`');
    return isAmong(program(), {"cd", "pushd", "popd", "export", "unset", "declare", "readonly", "source", ".", "set",
                               "shopt", "ulimit", "umask", "trap", "module", "ml", "workon", "deactivate"});
}

Error ShellScriptReader::errorAt(std::size_t offset, std::string_view problem) const {
    return badInput(fmt::format("line {}: {}", 1 + std::ranges::count(m_text.substr(0, offset), '\n'), problem));
}

void ShellScriptReader::skipBlanks() {
    for (;; ++m_at) {
        if (rest().starts_with("\\\n"))
            m_statement.continuations.push_back(m_at++);
        else if (!rest().starts_with(' ') && !rest().starts_with('\t'))
            return;
    }
}

void ShellScriptReader::skipComment() {
    m_at = std::min(m_text.size(), m_text.find('\n', m_at));
}

/// From the end of their command's line to the end of the last delimiter's.
void ShellScriptReader::skipHereDocuments() {
    for (const auto& [delimiter, stripsTabs] : std::exchange(m_hereDocuments, {})) {
        while (m_at < m_text.size()) {
            const std::size_t begin = ++m_at;
            skipComment();
            const std::string_view line = m_text.substr(begin, m_at - begin);
            if (line.substr(stripsTabs ? std::min(line.size(), line.find_first_not_of('\t')) : 0) == delimiter)
                break;
        }
    }
}

/// From an opening bracket or backquote to just after its partner.
void ShellScriptReader::skipSubstitution() {
    const std::size_t begin = m_at;
    std::string closers;
    do {
        if (m_at >= m_text.size())
            throw ErrorException(errorAt(begin, fmt::format("a {} is never closed", m_text[begin])));
        const char previous = m_at > 0 ? m_text[m_at - 1] : ' ';
        const char c = m_text[m_at++];
        const char awaited = closers.empty() ? '\0' : closers.back();
        const bool quoted = awaited == '"' || awaited == '\'' || awaited == '`';
        if (c == awaited)
            closers.pop_back();
        else if (awaited == '\'')
            continue;
        else if (c == '\\')
            ++m_at;
        else if (c == '(' && (!quoted || previous == '$'))
            closers += ')';
        else if (c == '{' && previous == '$')
            closers += '}';
        else if (c == '`' || (!quoted && (c == '"' || c == '\'')))
            closers += c;
        else if (c == '#' && awaited == ')' && (previous == ' ' || previous == '\n'))
            skipComment();
    } while (!closers.empty());
}

void ShellScriptReader::readQuoted(std::string& text) {
    const std::size_t begin = m_at;
    const char quote = m_text[m_at++];
    const bool escapes = quote == '"' || (begin > 0 && m_text[begin - 1] == '$');
    while (!rest().starts_with(quote)) {
        if (rest().empty())
            throw ErrorException(
                errorAt(begin, fmt::format("a {} quote is never closed", quote == '"' ? "double" : "single")));
        const std::size_t from = m_at;
        if (quote == '"' && (rest().starts_with("$(") || rest().starts_with("${") || rest().starts_with('`'))) {
            m_at += rest().starts_with('$') ? 1U : 0U;
            skipSubstitution();
        } else {
            m_at += escapes && rest().starts_with('\\') && rest().size() > 1 ? 2U : 1U;
        }
        text += m_text.substr(from, m_at - from);
    }
    ++m_at;
}

ShellWord ShellScriptReader::readWord() {
    ShellWord word{.begin = m_at};
    while (!rest().empty()) {
        const std::size_t from = m_at;
        const char c = rest().front();
        const bool isProcess = rest().starts_with("<(") || rest().starts_with(">(");
        // Within a word a bracket opens an array, a pattern or a substitution. An empty pair names a function.
        const bool opens = c == '(' && from > word.begin && !isAmong(word.text, {"for", "if", "while", "until"}) &&
                           (!rest().starts_with("()") || word.text.ends_with('='));
        if (c == '\'' || c == '"') {
            readQuoted(word.text);
        } else if (c == '\\' && rest().size() > 1) {
            if (rest()[1] == '\n')
                m_statement.continuations.push_back(from);
            else
                word.text += rest()[1];
            m_at += 2;
        } else if (opens || isProcess || c == '`' || rest().starts_with("${")) {
            m_at += opens || c == '`' ? 0U : 1U;
            skipSubstitution();
            word.text += m_text.substr(from, m_at - from);
        } else if (std::string_view(" \t\n|&;()<>").find(c) == std::string_view::npos) {
            word.text += m_text[m_at++];
        } else {
            break;
        }
    }
    word.end = m_at;
    return word;
}

bool ShellScriptReader::readRedirection() {
    const std::string_view text = rest().substr(std::min(rest().size(), rest().find_first_not_of("0123456789")));
    if (text.starts_with("<(") || text.starts_with(">("))
        return false;
    for (const std::string_view sign : {"<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", ">|", "<>", "<", ">"}) {
        if (!text.starts_with(sign))
            continue;
        m_at = m_text.size() - text.size() + sign.size();
        skipBlanks();
        ShellWord target = readWord();
        if (sign == "<<" || sign == "<<-")
            m_hereDocuments.push_back({std::move(target.text), sign == "<<-"});
        m_command.end = m_at;
        return true;
    }
    return false;
}

bool ShellScriptReader::readOperator() {
    static constexpr auto operators = std::to_array<std::pair<std::string_view, Joint>>({{"&&", Joint::AndOr},
                                                                                         {"||", Joint::AndOr},
                                                                                         {"|&", Joint::Pipe},
                                                                                         {"|", Joint::Pipe},
                                                                                         {";&", Joint::Sequence},
                                                                                         {";", Joint::Sequence},
                                                                                         {"&", Joint::Background}});
    const auto* found =
        std::ranges::find_if(operators, [this](const auto& it) { return rest().starts_with(it.first); });
    if (found == operators.end())
        return false;
    m_at += found->first.size();
    endCommand(found->second);
    m_needsMore = found->second == Joint::AndOr || found->second == Joint::Pipe;
    return true;
}

void ShellScriptReader::readParenthesis() {
    if (rest().starts_with("((")) {
        skipSubstitution();
        m_command.end = m_at;
    } else if (rest().starts_with("()")) {
        m_at += 2;
        m_command = {};
        m_inHeading = false;
        m_needsMore = m_statement.definesFunction = true;
    } else if (rest().starts_with('(')) {
        open(")", m_at++);
    } else if (!m_open.empty() && m_open.back().closer == "esac") {
        // What came before was a pattern.
        ++m_at;
        m_command = {};
        m_inHeading = false;
    } else {
        endCommand(Joint::Sequence);
        close(")", m_at++);
    }
}

void ShellScriptReader::open(std::string_view closer, std::size_t offset) {
    if (m_open.size() == deepestNesting)
        throw ErrorException(errorAt(offset, fmt::format("blocks are nested more than {} deep", deepestNesting)));
    m_open.push_back({closer, offset});
}

void ShellScriptReader::close(std::string_view closer, std::size_t offset) {
    if (m_open.empty() || m_open.back().closer != closer)
        throw ErrorException(errorAt(offset, fmt::format("'{}' closes nothing", closer)));
    m_open.pop_back();
    m_command.end = m_at;
}

bool ShellScriptReader::takeKeyword(const ShellWord& word) {
    const std::string_view text = m_text.substr(word.begin, word.end - word.begin);
    const bool isPattern = !m_open.empty() && m_open.back().closer == "esac" && text != "esac" &&
                           (rest().starts_with(')') || rest().starts_with('|'));
    if (isPattern || !m_command.words.empty() || (m_inHeading && text != "{" && text != "do"))
        return false;
    m_inHeading = isAmong(text, {"for", "select", "case", "function"});
    m_statement.definesFunction |= text == "function";
    m_command.negated |= text == "!";
    if (isAmong(text, {"for", "select", "while", "until"}))
        open("done", word.begin);
    else if (isAmong(text, {"if", "case", "{"}))
        open(text == "if" ? "fi" : text == "{" ? "}" : "esac", word.begin);
    else if (isAmong(text, {"done", "fi", "esac", "}"}))
        close(text, word.begin);
    else
        return isAmong(text, {"function", "then", "elif", "else", "do", "!", "time"});
    return true;
}

void ShellScriptReader::endCommand(Joint joint) {
    m_command.joint = joint;
    m_command.jointEnd = m_at;
    if (m_command.end > 0)
        m_statement.commands.push_back(std::move(m_command));
    m_command = {};
    m_inHeading = false;
}

std::optional<ShellStatement> ShellScriptReader::next() {
    m_statement = {};
    for (;;) {
        skipBlanks();
        if (rest().starts_with('#'))
            skipComment();
        if (rest().empty() || rest().starts_with('\n')) {
            endCommand(Joint::Sequence);
            skipHereDocuments();
            m_statement.textEnd = m_at;
            if (rest().empty() || (m_statement.end > 0 && m_open.empty() && !m_needsMore))
                break;
            ++m_at;
            continue;
        }

        if (m_statement.end == 0) {
            m_statement.begin = m_at;
            m_statement.continuations.clear();
        }
        m_needsMore = false;
        if (rest().starts_with('(') || rest().starts_with(')')) {
            readParenthesis();
        } else if (!readRedirection() && !readOperator()) {
            if (ShellWord word = readWord(); !takeKeyword(word) && !m_inHeading) {
                m_command.words.push_back(std::move(word));
                m_command.end = m_at;
            }
        }
        m_statement.end = m_at;
    }
    if (!m_open.empty())
        throw ErrorException(
            errorAt(m_open.back().offset, fmt::format("there is no '{}' for it", m_open.back().closer)));
    if (m_needsMore)
        throw ErrorException(errorAt(m_statement.end - 1, "the command is cut off, as nothing follows its last sign"));
    return m_statement.end > 0 ? std::optional(std::move(m_statement)) : std::nullopt;
}

std::vector<ShellCommand> commandsIn(std::string_view script) {
    const auto read = [&] {
        std::vector<ShellCommand> commands;
        for (ShellScriptReader reader(script); auto statement = reader.next();)
            std::ranges::move(statement->commands, std::back_inserter(commands));
        return commands;
    };
    return tryCall(read).valueOr({});
}

} // namespace pitwall
