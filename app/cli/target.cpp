#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/display/summaries.h"
#include "core/display/target_facts.h"
#include "core/input/target_fields.h"
#include "core/protocol/machine_messages.h"
#include "core/system/file.h"
#include "core/system/identity.h"
#include "core/targets/registry/kind_traits.h"
#include "core/targets/registry/target_setup.h"

#include <fcntl.h>
#include <unistd.h>

namespace pitwall::cli {
namespace {

/// Nothing without a terminal.
std::optional<std::string> askOnTerminal(const std::string& question) {
    const Fd terminal = openFile("/dev/tty", O_RDWR);
    std::vector<std::string> lines = split(question, '\n');
    std::ranges::transform(lines, lines.begin(), printable);
    const std::string shown = join(lines, "\n");
    if (!terminal)
        return std::nullopt;
    if (!isOpenQuestion(question)) {
        const char* secret = getpass(shown.c_str());
        return secret ? std::optional<std::string>(secret) : std::nullopt;
    }
    std::array<char, 256> line{};
    writeAll(terminal.get(), shown);
    return read(terminal.get(), line.data(), line.size() - 1) > 0 ? std::optional(std::string(trimmed(line.data())))
                                                                  : std::nullopt;
}

Target findTarget(Client& client, const std::string& name) {
    const auto targets = client.call(MachineRequest{}).orThrow().settings.targets;
    const auto found = std::ranges::find(targets, name, &Target::name);
    if (found == targets.end())
        refuseField("", fmt::format("there is no target '{}'", abbreviated(name, 60)));
    return *found;
}

bool couldInstall(const Target& target) {
    return hasSetting(target.kind, "install") && !target.installs;
}

/// What `add` and `set` share.
class SettingsCommand : public Command {
protected:
    std::vector<Option> withSettings(std::vector<Option> options) {
        for (const TargetField& field : targetFields()) {
            std::vector<std::string> kinds;
            for (const TargetKind kind : field.kinds)
                kinds.emplace_back(nameOf(kind));
            Option& option =
                options.emplace_back(Option{flagOf(field.key), &m_texts[field.key], field.valueName,
                                            fmt::format("{} [{}]", field.help, join(kinds, ", ")), "Settings"});
            if (field.shape == TargetField::Shape::Flag)
                option.value = &m_flags[field.key];
        }
        return options;
    }

    TargetEdit laidOver(TargetEdit edit) const {
        for (const auto& [key, texts] : m_texts) {
            if (!texts.empty())
                edit[key] = join(texts, "\n");
        }
        for (const auto& [key, given] : m_flags) {
            if (given)
                edit[key] = "yes";
        }
        return edit;
    }

    int tryAndSave(const Target& target, bool replaces) {
        const Trial trial = trialOf(target, paths(), ownEnvironment(), askOnTerminal, {});
        if (target.tokenFile || target.defaults.hasNewerOptions())
            requireCurrentEngine(client());
        client().call(TargetRequest{target.name, trial.target, replaces}).orThrow();
        note(trial.summary);
        if (couldInstall(target))
            note("to run jobs there: pitwall target set " + target.name + " --install");
        return exitSuccess;
    }

    FieldText m_name;

private:
    std::map<std::string, std::vector<std::string>> m_texts;
    std::map<std::string, bool> m_flags;
};

class AddCommand : public SettingsCommand {
    std::vector<Option> options() override {
        return withSettings({requiredArgument("NAME", &m_name, "What to call it"),
                             {"--kind", &m_kind, "KIND", kinds, "Options", true}});
    }

    int run() override {
        const auto kind = enumNamed<TargetKind>(m_kind.value());
        if (!kind)
            refuseField("kind", fmt::format("'{}' is not {}", abbreviated(*m_kind, 40), kinds));
        Target target = makeTarget(m_name.value(), *kind, laidOver({}), ownEnvironment()).orThrow();
        if (couldInstall(target) && isatty(STDIN_FILENO) != 0)
            target.installs =
                askOnTerminal(
                    fmt::format("Copy Pitwall's engine to ~/.pitwall on {}, so that it can run jobs (yes/no)? ",
                                target.address()))
                    .value_or("")
                    .starts_with('y');
        return tryAndSave(target, false);
    }

    static constexpr const char* kinds = "ssh, slurm, kubernetes, ray or cloud-tpu";
    FieldText m_kind;
};

class SetCommand : public SettingsCommand {
    std::vector<Option> options() override {
        return withSettings({requiredArgument("NAME", &m_name, "A cluster"),
                             {"--unset", &m_unset, "SETTING", "Clear a setting, such as copy"}});
    }

    int run() override {
        const Target old = findTarget(client(), m_name.value());
        if (!traitsOf(old.kind).editable)
            refuseField("",
                        fmt::format("a {} target is changed by removing it and adding it again", titleOf(old.kind)));
        TargetEdit edit = laidOver(editFor(old));
        for (const std::string& name : m_unset) {
            if (std::erase_if(edit, [&](const auto& entry) { return flagOf(entry.first) == flagOf(name); }) == 0)
                refuseField("unset", fmt::format("'{}' is not set", abbreviated(name, 40)));
        }
        return tryAndSave(makeTarget(old.name, old.kind, edit, overlaid(old.variables, ownEnvironment())).orThrow(),
                          true);
    }

    std::vector<std::string> m_unset;
};

class DiscoverCommand : public Command {
    std::vector<Option> options() override { return {}; }

    int run() override {
        const auto found = discoverTargets(paths(), ownEnvironment(), {});
        for (const Target& target : found) {
            std::string line = fmt::format("pitwall target add {} --kind {}", target.name, nameOf(target.kind));
            for (const auto& [key, value] : editFor(target))
                line += fmt::format(" {} {}", flagOf(key), shellQuoted(value));
            print(printable(line));
        }
        if (found.empty())
            note("found no host in ~/.ssh/config, no kube context, no sbatch on the PATH and no RAY_ADDRESS");
        return exitSuccess;
    }
};

class ConnectCommand : public Command {
    std::vector<Option> options() override { return {requiredArgument("NAME", &m_name, "A target")}; }

    int run() override {
        const Target target = findTarget(client(), m_name.value());
        note(trialOf(target, paths(), ownEnvironment(), askOnTerminal, {}).summary);
        client().call(NodeChangeRequest{}).orThrow();
        return exitSuccess;
    }

    FieldText m_name;
};

class ListTargetsCommand : public Command {
    std::vector<Option> options() override {
        return {{"NAME", &m_name, "", "A target to show in full"}, jsonFlag(m_json)};
    }

    int run() override {
        if (m_name)
            findTarget(client(), *m_name);
        Machine machine = client().call(MachineRequest{}).orThrow();
        std::erase_if(machine.targets,
                      [this](const TargetStatus& status) { return m_name && status.target.name != m_name; });

        std::vector<Row> rows;
        if (!m_name)
            rows.push_back({"NAME", "KIND", "WHERE", "STATE"});
        for (const TargetStatus& status : machine.targets) {
            const Target& target = status.target;
            if (!m_name)
                rows.push_back({target.name, std::string(nameOf(target.kind)), target.address(),
                                summaryOf(status, machine.time) + (status.problem ? ". " + *status.problem : "")});
            for (const auto& [label, value] :
                 m_name ? targetFacts(status, machine.time) : decltype(targetFacts(status, {}))())
                rows.push_back({label, value});
        }
        if (m_json)
            print(displayJson(machine.targets));
        else if (machine.targets.empty())
            note("there are no targets; see 'pitwall target discover' and 'pitwall target add --help'");
        else
            printTable(rows);
        return exitSuccess;
    }

    FieldText m_name;
    bool m_json = false;
};

class RemoveTargetCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("NAME", &m_name, "A target"),
                {"--force", &m_force, "", "Even with jobs on it. They carry on there, and are lost here"}};
    }

    int run() override {
        // The request may be sent twice, so the engine cannot refuse a name that it does not have.
        client().call(TargetRequest{findTarget(client(), m_name.value()).name, {}, m_force}).orThrow();
        return exitSuccess;
    }

    FieldText m_name;
    bool m_force = false;
};

const Listed<DiscoverCommand> targetDiscoverCommand{240, "target discover",
                                                    "List the hosts and clusters that your own configuration names"};
const Listed<AddCommand> targetAddCommand{250, "target add",
                                          "Test and add an SSH host, a cluster or a project's Cloud TPUs"};
const Listed<SetCommand> targetSetCommand{260, "target set", "Change a cluster's settings"};
const Listed<ConnectCommand> targetConnectCommand{270, "target connect",
                                                  "Sign in to a host that asks for a password or a code"};
const Listed<ListTargetsCommand> targetListCommand{280, "target list", "List the targets"};
const Listed<RemoveTargetCommand> targetRemoveCommand{290, "target remove", "Stop watching a target"};

} // namespace
} // namespace pitwall::cli
