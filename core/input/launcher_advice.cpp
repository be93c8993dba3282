#include "core/input/launcher_advice.h"

#include "core/base/text.h"
#include "core/model/launcher.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::string_view ownPort = "\"$MASTER_PORT\"";

class Adviser {
public:
    Adviser(const JobSpec& spec, std::string_view script) : m_spec(spec), m_script(script) {}

    std::optional<LauncherAdvice> run() {
        for (const ShellCommand& command : commandsIn(m_script)) {
            checkAssignments(command);
            if (const auto call = launcherIn(command)) {
                checkCards(*call);
                checkCount(*call);
                checkPort(*call);
            } else {
                checkOwnOptions(command);
            }
        }
        if (m_warnings.empty())
            return std::nullopt;
        std::string corrected(m_script);
        for (auto edit = m_edits.rbegin(); edit != m_edits.rend(); ++edit)
            corrected.replace(edit->first.first, edit->first.second - edit->first.first, edit->second);
        return LauncherAdvice{std::move(m_warnings), std::string(trimmed(corrected))};
    }

private:
    void warn(std::string warning) {
        if (std::ranges::count(m_warnings, warning) == 0)
            m_warnings.push_back(std::move(warning));
    }
    void replace(std::size_t begin, std::size_t end, std::string text) { m_edits[{begin, end}] = std::move(text); }
    void remove(std::size_t begin, std::size_t end) {
        replace(begin, end + (m_script.substr(end).starts_with(' ') ? 1 : 0), "");
    }
    bool isOnOneMachine(const LauncherCall& call) const {
        constexpr auto names = std::to_array<std::string_view>({"--nnodes", "--num-machines", "--hostfile", "-H"});
        const auto* option = call.find(names);
        return m_spec.cluster.nodes <= 1 && (!option || option->value == "1");
    }

    void checkAssignments(const ShellCommand& command) {
        const bool exports = command.program() == "export";
        const std::size_t count = command.words.size() - (exports ? 0 : command.invocation().size());
        for (const ShellWord& word : std::span(command.words).first(count)) {
            if (word.text.starts_with("CUDA_VISIBLE_DEVICES=") && !word.text.ends_with('=') &&
                !mentions(word.text.substr(word.text.find('=')), "CUDA_VISIBLE_DEVICES"))
                warn("The command sets CUDA_VISIBLE_DEVICES itself, so it may use cards that other jobs hold. Set it "
                     "in the job's environment to choose among the cards safely.");
            else if (word.text.starts_with("MASTER_PORT=") && parseInteger(word.text.substr(word.text.find('=') + 1)))
                warn("The job fixes its rendezvous port, so two such jobs at once will collide. Each job gets a free "
                     "port in MASTER_PORT.");
            else
                continue;
            if (command.words.size() == (exports ? 2 : 1))
                replace(command.words.front().begin, word.end, "true");
            else
                remove(word.begin, word.end);
        }
    }

    void checkCards(const LauncherCall& call) {
        for (const std::string_view name : call.launcher->cardOptions) {
            const auto* option = call.find({&name, 1});
            if (!option || !isOnOneMachine(call) || option->value == "all" ||
                mentions(option->value, "VISIBLE_DEVICES"))
                continue;
            warn(fmt::format("With {}, {} ignores the job's CUDA_VISIBLE_DEVICES, so it may use cards that other jobs "
                             "hold. Without that option it uses the job's own.",
                             option->name, call.launcher->name));
            remove(option->begin, option->end);
        }
    }

    void checkCount(const LauncherCall& call) {
        if (const auto* option = call.find(call.launcher->countOptions); option && isOnOneMachine(call))
            checkCount(call.launcher->name, *option);
    }

    void checkCount(std::string_view starter, const LauncherCall::Option& option) {
        const int gpus = m_spec.resources.gpus;
        const auto count = parseInteger(option.value);
        if (gpus == 0 || count <= gpus)
            return;
        warn(fmt::format("{} would start {} processes, but the job has {}. Ask for {} GPUs, or start fewer.", starter,
                         *count, counted(gpus, "GPU"), *count));
        replace(option.begin, option.end, fmt::format("{}={}", option.name, gpus));
    }

    /// Lightning starts its own processes, and so do scripts that take a port.
    void checkOwnOptions(const ShellCommand& command) {
        for (auto word = command.words.begin(); word != command.words.end(); ++word) {
            const std::string_view name = std::string_view(word->text).substr(0, word->text.find('='));
            const bool isJoined = name.size() < word->text.size();
            const ShellWord& last = isJoined || word + 1 == command.words.end() ? *word : word[1];
            const LauncherCall::Option option{name, last.text.substr(isJoined ? name.size() + 1 : 0), word->begin,
                                              last.end};
            if (isAmong(name, {"--trainer.devices", "trainer.devices"}))
                checkCount("Lightning", option);
            else if (isAmong(name, {"--master_port", "--master-port", "--main_process_port"}) && !m_spec.target)
                checkFixedPort(option, name);
        }
    }

    void checkFixedPort(const LauncherCall::Option& port, std::string_view spelling) {
        if (m_script.substr(port.begin, port.end - port.begin).ends_with("$MASTER_PORT'"))
            warn("Only a shell can fill in $MASTER_PORT, and only outside single quotes.");
        else if (parseInteger(port.value) > 0)
            warn(fmt::format("The job fixes its rendezvous port, so two such jobs at once will collide. Pass {}, which "
                             "is a free port of the job's own.",
                             ownPort));
        else
            return;
        replace(port.begin, port.end, fmt::format("{} {}", spelling, ownPort));
    }

    void checkPort(const LauncherCall& call) {
        // A cluster gives the job no port, and often a network of its own.
        if (m_spec.target || !isOnOneMachine(call))
            return;
        const Launcher& launcher = *call.launcher;
        const std::string right = fmt::format("{} {}", launcher.portOptions.front(), ownPort);
        if (const auto* port = call.find(launcher.portOptions)) {
            checkFixedPort(*port, launcher.portOptions.front());
        } else if (!launcher.readsPort && (launcher.countOptions.empty() || startsSeveral(call))) {
            warn(fmt::format("{} takes the same port every time, so two such jobs at once can collide. Pass {}.",
                             launcher.name, right));
            replace(call.optionsBegin, call.optionsBegin, ' ' + right);
        }
        checkEndpoint(call);
    }

    bool startsSeveral(const LauncherCall& call) const {
        return call.processCount().value_or(m_spec.resources.gpus) > 1;
    }

    void checkEndpoint(const LauncherCall& call) {
        constexpr std::string_view name = "--rdzv-endpoint";
        const auto* endpoint = call.find({&name, 1});
        if (!endpoint || mentions(endpoint->value, "$") || endpoint->value.ends_with(":0"))
            return;
        warn("The job fixes its rendezvous endpoint, so two such jobs at once would join each other or collide.");
        replace(endpoint->begin, endpoint->end, fmt::format("{}=localhost:{}", endpoint->name, ownPort));
    }

    const JobSpec& m_spec;
    std::string_view m_script;
    std::vector<std::string> m_warnings;
    std::map<std::pair<std::size_t, std::size_t>, std::string> m_edits;
};

} // namespace

std::optional<LauncherAdvice> adviseOnLaunchers(const JobSpec& spec, std::string_view script) {
    return Adviser(spec, script).run();
}

} // namespace pitwall
