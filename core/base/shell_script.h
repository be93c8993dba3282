#pragma once

// The outline of a bash script: where its commands begin and end, and how they are joined. Nothing is expanded.

#include "core/base/result.h"

#include <optional>
#include <span>
#include <vector>

namespace pitwall {

struct ShellWord {
    /// Without its quotes. Substitutions are as they were written.
    std::string text;
    std::size_t begin = 0;
    std::size_t end = 0;
};

/// A simple command, or with no words the end of a compound one.
struct ShellCommand {
    enum class Joint { Sequence, Pipe, AndOr, Background };

    /// Without keywords and redirections.
    std::vector<ShellWord> words;
    /// After its last word or redirection.
    std::size_t end = 0;
    Joint joint = Joint::Sequence;
    std::size_t jointEnd = 0;
    bool negated = false;

    /// From the program on: past assignments, and wrappers such as `nohup` and `env`.
    std::span<const ShellWord> invocation() const;
    /// Its file name, or nothing.
    std::string_view program() const;
    /// It does no more than change the shell for later commands, as `cd`, `export` and `conda activate` do.
    bool setsUp() const;
};

/// What bash reads before it runs anything: a line, with all the lines that it needs to be whole.
struct ShellStatement {
    std::vector<ShellCommand> commands;
    std::size_t begin = 0;
    /// After its last token.
    std::size_t end = 0;
    /// After any comment and here-documents too.
    std::size_t textEnd = 0;
    /// Where a backslash joins two lines between words.
    std::vector<std::size_t> continuations;
    bool definesFunction = false;
};

class ShellScriptReader {
public:
    static constexpr std::size_t deepestNesting = 200;

    explicit ShellScriptReader(std::string_view script) : m_text(script) {}

    /// Nothing at the end. It throws ErrorException, with the line, for what is left open or closes nothing.
    std::optional<ShellStatement> next();
    /// An error that starts with the line at `offset`.
    Error errorAt(std::size_t offset, std::string_view problem) const;

private:
    struct Opening {
        std::string_view closer;
        std::size_t offset = 0;
    };
    struct HereDocument {
        std::string delimiter;
        bool stripsTabs = false;
    };

    std::string_view rest() const { return m_text.substr(m_at); }
    void skipBlanks();
    void skipComment();
    void skipHereDocuments();
    void skipSubstitution();
    void readQuoted(std::string& text);
    ShellWord readWord();
    bool readRedirection();
    bool readOperator();
    void readParenthesis();
    bool takeKeyword(const ShellWord& word);
    void open(std::string_view closer, std::size_t offset);
    void close(std::string_view closer, std::size_t offset);
    void endCommand(ShellCommand::Joint joint);

    std::string_view m_text;
    std::size_t m_at = 0;
    ShellStatement m_statement;
    ShellCommand m_command;
    std::vector<Opening> m_open;
    std::vector<HereDocument> m_hereDocuments;
    /// The words so far are those of `for`, `case` or `function`, and no command.
    bool m_inHeading = false;
    /// The line cannot end here, as after `&&`.
    bool m_needsMore = false;
};

/// All of a script's commands, or none if it cannot be read.
std::vector<ShellCommand> commandsIn(std::string_view script);

std::string_view fileName(std::string_view path);
bool isShell(std::string_view program);

} // namespace pitwall
