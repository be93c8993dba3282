#include "core/model/script_status.h"

#include "core/base/shell_script.h"
#include "core/base/text.h"

#include <algorithm>
#include <map>

namespace pitwall {
namespace {

using Joint = ShellCommand::Joint;
using Commands = std::vector<ShellCommand>;

// 141 is SIGPIPE, by which `yes` ends when its reader has. Other shells have no PIPESTATUS, and skip it.
constexpr std::string_view pipelineCheck =
    "pitwall_piped() { for pitwall_status; do case $pitwall_status in 0|141) ;; *) return $pitwall_status;; esac; "
    "done; }; ";
constexpr std::string_view afterPipeline = R"( && pitwall_piped ${BASH_VERSION+"${PIPESTATUS[@]}"})";

constexpr std::string_view afterBackground = R"( pitwall_started="${pitwall_started-} $!";)";
constexpr std::string_view backgroundCheck =
    "pitwall_wait() { pitwall_failed=0; for pitwall_pid in ${pitwall_started-}; do wait $pitwall_pid || "
    "pitwall_failed=$?; done; wait; return $pitwall_failed; }; ";

/// Where each pipeline ends whose `tee` would hide a failure. One with `head` is meant to be cut short.
std::vector<std::size_t> teePipelineEnds(std::string_view script, const Commands& commands) {
    std::vector<std::size_t> ends;
    // Such a script sees to this itself.
    if (mentions(script, "PIPESTATUS") || mentions(script, "pipefail"))
        return ends;
    bool hasTee = false;
    bool keepsRule = false;
    for (bool piped = false; const ShellCommand& command : commands) {
        hasTee |= piped && command.program() == "tee";
        keepsRule |= command.negated || command.program() == "head";
        if ((piped = command.joint == Joint::Pipe))
            continue;
        if (hasTee && !keepsRule)
            ends.push_back(command.end);
        hasTee = keepsRule = false;
    }
    return ends;
}

bool isBareWait(const ShellCommand& command) {
    return command.words.size() == 1 && command.words.front().text == "wait";
}

void addWaiting(const Commands& commands, std::multimap<std::size_t, std::string_view>& insertions) {
    const ShellCommand& last = commands.back();
    // What the script ends by itself, such as a server, is no failure.
    const bool kills = std::ranges::any_of(commands, [](const auto& it) { return mentions(it.program(), "kill"); });
    if (last.joint != Joint::Background && (!isBareWait(last) || kills))
        return;
    const std::size_t before = insertions.size();
    for (auto next = commands.rbegin(); next != commands.rend(); ++next) {
        // The shell forgets the status of what it has waited for, and of what it disowns.
        if (&*next != &last && (isBareWait(*next) || next->program() == "disown"))
            break;
        if (next->joint == Joint::Background && (!kills || &*next == &last))
            insertions.emplace(next->jointEnd, afterBackground);
    }
    if (insertions.size() == before)
        return;
    insertions.emplace(0, backgroundCheck);
    if (last.joint == Joint::Background)
        insertions.emplace(last.jointEnd, " pitwall_wait");
    else
        insertions.emplace(last.words.front().begin, "pitwall_");
}

} // namespace

std::string withTrueStatus(std::string script) {
    const Commands commands = script.find_first_of("&|") == std::string::npos ? Commands() : commandsIn(script);
    if (commands.empty())
        return script;
    std::multimap<std::size_t, std::string_view> insertions;
    for (const std::size_t end : teePipelineEnds(script, commands))
        insertions.emplace(end, afterPipeline);
    if (!insertions.empty())
        insertions.emplace(0, pipelineCheck);
    addWaiting(commands, insertions);

    std::string changed;
    std::size_t copied = 0;
    for (const auto& [offset, text] : insertions) {
        changed.append(script, copied, offset - copied).append(text);
        copied = offset;
    }
    return changed.append(script, copied);
}

bool teeHidesStatus(std::string_view script) {
    return !teePipelineEnds(script, commandsIn(script)).empty();
}

} // namespace pitwall
