#include "core/client/terminal_program.h"

#include "core/base/shell_words.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"

namespace pitwall {
namespace {

/// Each with the words that come before a command.
const std::vector<std::vector<std::string>>& terminalPrograms() {
    static const std::vector<std::vector<std::string>> all{{"xdg-terminal-exec"},
                                                           {"x-terminal-emulator", "-e"},
                                                           {"ptyxis", "--"},
                                                           {"gnome-terminal", "--"},
                                                           {"kgx", "--"},
                                                           {"konsole", "-e"},
                                                           {"xfce4-terminal", "-x"},
                                                           {"mate-terminal", "-x"},
                                                           {"kitty"},
                                                           {"alacritty", "-e"},
                                                           {"wezterm", "start", "--"},
                                                           {"foot"},
                                                           {"xterm", "-e"}};
    return all;
}

std::optional<std::vector<std::string>> findTerminalProgram(const Environment& environment) {
    auto candidates = terminalPrograms();
    if (auto chosen = parseCommandLine(lookUp(environment, "TERMINAL").value_or("")).valueOr({}).words;
        !chosen.empty()) {
        const auto known = std::ranges::find_if(
            candidates, [&](const auto& words) { return ('/' + chosen.front()).ends_with('/' + words.front()); });
        if (known == candidates.end())
            chosen.emplace_back("-e");
        else
            chosen.insert(chosen.end(), known->begin() + 1, known->end());
        candidates.insert(candidates.begin(), std::move(chosen));
    }
    for (auto& words : candidates) {
        if (const auto program = findProgram(words.front(), environment, "/")) {
            words.front() = *program;
            return std::move(words);
        }
    }
    return std::nullopt;
}

} // namespace

Status openTerminalProgram(const StatePaths& paths, const Environment& environment, JobId job) {
    auto words = findTerminalProgram(environment);
    if (!words)
        return failure(
            fmt::format("No terminal program was found. Set TERMINAL, or run: pitwall shell --job {}", toString(job)));
    // Some terminals are windows of one server, and pass no variable on. And an error must stay to be read.
    std::string script;
    for (const char* name : {"PITWALL_HOME", "PITWALL_SIMULATE", "XDG_STATE_HOME"}) {
        const auto value = lookUp(paths.serviceEnvironment(), name);
        script += value ? fmt::format("export {}={}; ", name, shellQuoted(*value)) : fmt::format("unset {}; ", name);
    }
    script += R"("$0" shell --job "$1" || { printf 'Press Enter to close this window. '; read -r _; })";
    words->insert(words->begin(), {"sh", "-c", R"("$@" &)", "sh"});
    words->insert(words->end(), {"/bin/sh", "-c", script, siblingProgram("pitwall"), toString(job)});
    return spawnDetached({.program = "/bin/sh", .arguments = std::move(*words), .environment = environment});
}

} // namespace pitwall
