#include "core/client/job_documents.h"

#include "core/base/field_reader.h"
#include "core/base/shell_script.h"
#include "core/base/shell_words.h"
#include "core/input/text_file.h"
#include "core/model/sbatch_options.h"
#include "core/model/sweep.h"
#include "core/system/file.h"

#include <filesystem>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr std::size_t largestDocument = mebibyte;
/// A list's later lines are taken to be like these.
constexpr std::size_t mostLinesSearched = 20;

bool isInline(std::string_view given) {
    return mentions(given, "\n") || given.starts_with('{') || mentions(given, ": ");
}

std::optional<BatchScriptCall> callIn(std::string_view script, const std::string& directory) {
    const auto commands = commandsIn(script);
    for (const ShellCommand& command : commands) {
        std::vector<std::string> words;
        std::ranges::transform(command.invocation(), std::back_inserter(words), &ShellWord::text);
        const bool isThroughShell = words.size() > 1 && isShell(words.front());
        const std::string shell = isThroughShell ? words.front() : "";
        if (isThroughShell)
            words.erase(words.begin());
        if (words.empty() || !(isThroughShell || mentions(words.front(), "/")))
            continue;
        const std::string path = absolutePath(words.front(), directory);
        if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored) &&
                                     hasDirectives(readFile(path, largestDocument).valueOr("")))
            return BatchScriptCall{std::move(words),
                                   commands.size() == 1 && command.words.size() == command.invocation().size(), shell};
    }
    return std::nullopt;
}

} // namespace

std::string documentText(const std::string& given, const std::string& base, const char* field) {
    const auto bytes = isInline(given) ? given
                       : given == "-"  ? readAll(STDIN_FILENO, "standard input", largestDocument)
                                       : readFile(absolutePath(given, base), largestDocument);
    const auto text = bytes ? normalizedText(*bytes) : bytes;
    if (!text || trimmed(*text).empty())
        refuseField(field, text ? abbreviated(given, 200) + " is empty" : text.error().message);
    return *text;
}

JobEdit withFilesRead(JobEdit edit, const std::string& base) {
    if (const FieldText path = edit.text("script"); path > "" && !isInline(*path)) {
        const FieldText typed = edit.text("command");
        auto words = typed ? parseCommandLine(*typed).orThrow().words : edit.items(*findJobField("command"));
        words.insert(words.begin(), *path == "-" ? "script" : *path);
        edit.values["command"] = std::move(words);
    }
    for (const JobField& field : jobFields()) {
        if (const FieldText given = edit.text(field.key); field.shape == JobField::Shape::Document && given > "")
            edit.values[field.key] = documentText(*given, base, field.key);
    }
    return edit;
}

std::string BatchScriptCall::asScript(const std::string& directory) const {
    std::string script;
    std::string call = fmt::format("exec {} \"$0\" \"$@\"", shell.empty() ? "--" : shellQuoted(shell));
    for (const std::string& line : split(documentText(words.front(), directory, "command"), '\n')) {
        const std::string_view text = trimmed(line);
        script += (text.starts_with("#SBATCH")             ? line
                   : text.empty() || text.starts_with('#') ? ""
                                                           : std::exchange(call, {})) +
                  '\n';
    }
    return script.substr(0, script.find_last_not_of('\n') + 1) + '\n' + call;
}

std::string BatchScriptCall::warning() const {
    return fmt::format(
        "The #SBATCH lines of {0} are only comments here. For them to apply, open it in the form or give "
        "it as --script {0}.",
        abbreviated(words.front(), 200));
}

std::optional<BatchScriptCall> batchScriptRunBy(const JobSpec& spec) {
    if (spec.script)
        return std::nullopt;
    for (const std::string& line : std::span(spec.lines).first(std::min(spec.lines.size(), mostLinesSearched))) {
        if (const auto call = callIn(line, spec.directory))
            return BatchScriptCall{call->words};
    }
    auto call = spec.lines.empty() ? callIn(scriptOf(spec.command, spec.shell), spec.directory) : std::nullopt;
    if (call && (spec.shell || scriptIndex(spec.command)))
        call->isAlone = false;
    return call;
}

} // namespace pitwall
