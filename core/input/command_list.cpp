#include "core/input/command_list.h"

#include "core/base/shell_script.h"
#include "core/base/text.h"
#include "core/input/text_file.h"
#include "core/model/job_spec.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::size_t mostListBytes = std::size_t{64} << 20;

/// Bash would take such a backslash for a quoted space, which nobody means.
std::string withoutBlanksAfterBackslashes(std::string_view text) {
    std::string tidy;
    for (const char c : text) {
        if (c == '\n' && (tidy.ends_with(' ') || tidy.ends_with('\t'))) {
            if (const auto last = tidy.find_last_not_of(" \t"); last != std::string::npos && tidy[last] == '\\')
                tidy.resize(last + 1);
        }
        tidy += c;
    }
    return tidy;
}

bool runsAnyOf(const ShellStatement& statement, std::initializer_list<std::string_view> programs) {
    return std::ranges::any_of(statement.commands, [&](const auto& it) { return isAmong(it.program(), programs); });
}

bool onlySetsUp(const ShellStatement& statement) {
    const auto isNoWork = [](const ShellCommand& command) {
        return command.setsUp() ||
               isAmong(command.program(), {"", "[", "[[", "test", "true", ":", "echo", "mkdir", "exit"});
    };
    if (statement.definesFunction)
        return statement.commands.back().words.empty();
    return std::ranges::any_of(statement.commands, &ShellCommand::setsUp) &&
           std::ranges::all_of(statement.commands, isNoWork) && statement.commands.back().program() != "echo";
}

class ListCutter {
public:
    explicit ListCutter(std::string_view text) : m_text(text), m_reader(text) {}

    std::vector<std::string> run() {
        while (const auto statement = m_reader.next()) {
            const auto& commands = statement->commands;
            const std::string_view only = commands.size() == 1 ? commands.front().program() : "";
            if (only == "wait")
                takeWait(*statement);
            else if (only == "exit" || commands.empty())
                m_exit = statement->begin;
            else if (onlySetsUp(*statement))
                takeSetup(*statement);
            else
                takeCommand(*statement);
        }
        if (m_unusedSource)
            refuse(*m_unusedSource, "it sets up the shell for later lines, but none follows. To run a script as a "
                                    "job, write bash in place of source");
        if (m_scripts.empty())
            throw ErrorException(badInput("it holds no command"));
        return std::move(m_scripts);
    }

private:
    [[noreturn]] void refuse(std::size_t offset, std::string_view problem) const {
        throw ErrorException(m_reader.errorAt(offset, problem));
    }

    std::string textOf(const ShellStatement& statement, std::size_t end) const {
        std::string text;
        std::size_t from = statement.begin;
        for (const std::size_t continuation : statement.continuations) {
            if (continuation < end)
                text += m_text.substr(from, continuation - from);
            from = continuation < end ? continuation + 2 : from;
        }
        return std::string(trimmed(text += m_text.substr(from, end - from)));
    }

    void takeWait(const ShellStatement& statement) {
        m_wait = m_scripts.empty() ? std::nullopt : std::optional(statement.begin);
        for (const auto& [index, end] : std::exchange(m_unawaited, {}))
            m_scripts[index].insert(end, m_scripts[index][end - 1] == ';' ? " wait" : "; wait");
    }

    void takeSetup(const ShellStatement& statement) {
        std::string text = textOf(statement, statement.end);
        if (text.ends_with(';') || text.ends_with('&'))
            text.pop_back();
        // A command must not run in the wrong folder.
        m_setup += text + (isAmong(statement.commands.back().program(), {"cd", "pushd"}) ? " || exit; " : "; ");
        if (runsAnyOf(statement, {"source", "."}) && !statement.definesFunction)
            m_unusedSource = statement.begin;
    }

    void takeCommand(const ShellStatement& statement) {
        if (m_wait)
            refuse(*m_wait, "the jobs of a list start side by side, so the lines after this wait would not wait. If it "
                            "only spaced out the runs, remove it. If they need the earlier results, queue them as a "
                            "second list with --after, or run the file as one job with bash");
        if (m_exit)
            refuse(*m_exit, "bash would stop here, but more commands follow; remove this line or those");
        if (m_text[statement.begin] == '-')
            refuse(statement.begin, "it starts with an option. The line before it needs a final backslash, with no "
                                    "comment between the two");
        if (std::ssize(m_scripts) == maxJobsPerSweep)
            refuse(statement.begin, fmt::format("there are more commands than the limit of {}", maxJobsPerSweep));

        const auto isBackground = [](const auto& it) { return it.joint == ShellCommand::Joint::Background; };
        if (std::ranges::any_of(statement.commands, isBackground) && !isBackground(statement.commands.back()) &&
            !runsAnyOf(statement, {"wait"}))
            m_unawaited.emplace_back(m_scripts.size(), m_setup.size() + textOf(statement, statement.end).size());
        m_bytes += m_scripts.emplace_back(m_setup + textOf(statement, statement.textEnd)).size();
        if (m_bytes > mostListBytes)
            refuse(statement.begin, "with the set-up lines before each, the commands pass the limit of 64 MiB");
        m_unusedSource.reset();
    }

    std::string_view m_text;
    ShellScriptReader m_reader;
    std::vector<std::string> m_scripts;
    std::size_t m_bytes = 0;
    std::string m_setup;
    /// The scripts that leave commands in the background, and where a later `wait` would go in each.
    std::vector<std::pair<std::size_t, std::size_t>> m_unawaited;
    /// Where the last of each is.
    std::optional<std::size_t> m_wait;
    std::optional<std::size_t> m_exit;
    std::optional<std::size_t> m_unusedSource;
};

} // namespace

Result<std::vector<std::string>> parseCommandList(std::string_view bytes) {
    return tryCall([&] {
        const std::string text = withoutBlanksAfterBackslashes(normalizedText(bytes).orThrow() + '\n');
        auto scripts = tryCall([&] { return ListCutter(text).run(); });
        // Such a space joins a keyword to the next word, and the error then shows on a later line.
        if (const auto space = text.find("\u00A0"); !scripts && space != std::string::npos) {
            const Error hint = ShellScriptReader(text).errorAt(space, "there is a no-break space; type a plain one");
            throw ErrorException(
                badInput(fmt::format("{}. It may be because of {}", scripts.error().message, hint.message)));
        }
        return std::move(scripts).orThrow();
    });
}

} // namespace pitwall
