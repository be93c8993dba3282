#include "core/model/main_command.h"

#include "core/base/text.h"
#include "core/model/launcher.h"

#include <algorithm>

namespace pitwall {
namespace {

std::vector<std::string> wordsOf(const ShellCommand& command) {
    std::vector<std::string> words;
    std::ranges::transform(command.invocation(), std::back_inserter(words), &ShellWord::text);
    return words;
}

/// The script or module that the words run.
std::optional<std::string> scriptNameIn(const std::vector<std::string>& words) {
    for (std::size_t index = 0; index < words.size(); ++index) {
        if (words[index].ends_with(".py") || words[index].ends_with(".sh"))
            return std::string(fileName(words[index]));
        if (index == 2 && words[1] == "-m" && fileName(words[0]).starts_with("python"))
            return words[index];
    }
    return std::nullopt;
}

std::string nameFromScript(std::string_view script) {
    std::optional<std::string> program;
    for (const ShellCommand& command : commandsIn(script)) {
        if (command.setsUp() || isAmong(command.program(), {"", "exit"}))
            continue;
        if (auto name = scriptNameIn(wordsOf(command)))
            return std::move(*name);
        program = program.value_or(std::string(command.program()));
    }
    const auto words = split(trimmed(script), ' ');
    return program.value_or(scriptNameIn(words).value_or(std::string(fileName(words.front()))));
}

enum class Likelihood { None, Chore, Program, ShellScript, Python, NamedAsTrainer, Launcher };

Likelihood likelihoodOf(const ShellCommand& command) {
    const auto words = wordsOf(command);
    if (words.empty() || command.setsUp())
        return Likelihood::None;
    if (isAmong(command.program(), {"echo", "printf", "mkdir", "date", "nvidia-smi", "tee", "cp", "mv", "rm", "chmod"}))
        return Likelihood::Chore;
    if (launcherIn(command))
        return Likelihood::Launcher;
    const auto name = scriptNameIn(words);
    if (!name)
        return Likelihood::Program;
    if (const std::string lower = lowercased(*name); mentions(lower, "train") || mentions(lower, "finetune"))
        return Likelihood::NamedAsTrainer;
    return name->ends_with(".sh") ? Likelihood::ShellScript : Likelihood::Python;
}

} // namespace

std::string nameFromCommand(const std::vector<std::string>& command, bool shell) {
    return abbreviated(shell ? nameFromScript(command.front())
                             : scriptNameIn(command).value_or(std::string(fileName(command.front()))),
                       60);
}

MainCommand mainCommandOf(std::string_view script) {
    MainCommand main{.end = script.size()};
    Likelihood best = Likelihood::None;
    int scripts = 0;
    for (const ShellCommand& command : commandsIn(script)) {
        const Likelihood likelihood = likelihoodOf(command);
        scripts += likelihood >= Likelihood::ShellScript ? 1 : 0;
        if (likelihood <= best)
            continue;
        best = likelihood;
        main = {command.words.front().begin, command.words.back().end,
                isShell(command.program()) && std::ranges::count(command.words, "-c", &ShellWord::text) > 0};
    }
    main.isDoubtful |= scripts > 1;
    return main;
}

} // namespace pitwall
