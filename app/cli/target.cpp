#include "app/cli/output.h"
#include "app/cli/tpu_options.h"
#include "core/cloudtpu/tpu_client.h"
#include "core/model/field_reader.h"
#include "core/system/identity.h"

namespace pitwall::cli {
namespace {

class AddCommand : public Command {
    std::vector<Option> options() override {
        std::vector<Option> all{requiredArgument("NAME", &m_name, "What to call it"),
                                {"--kind", &m_kind, "KIND", "cloud-tpu", "Options", true}};
        std::ranges::copy(m_where.options(), std::back_inserter(all));
        all.push_back({"--poll", &m_poll, "DURATION", "Time between listings (default: 15s)"});
        return all;
    }

    int run() override {
        if (!enumNamed<TargetKind>(m_kind.value()))
            refuseField("kind", fmt::format("this version has no target of the kind '{}'; it has cloud-tpu",
                                            abbreviated(*m_kind, 40)));
        Target target = m_where.appliedTo({.name = m_name.value(),
                                           .apiUrl = ownVariable("PITWALL_TPU_API_URL"),
                                           .variables = toolVariables(ownEnvironment())});
        target.pollInterval = readDuration(m_poll, "poll").value_or(target.pollInterval);
        const std::string found = tryTarget(target, ownEnvironment(), {});
        client().call(TargetRequest{target.name, target}).orThrow();
        note(found);
        return exitSuccess;
    }

    Typed m_name;
    Typed m_kind;
    Typed m_poll;
    TpuOptions m_where;
};

class ListCommand : public Command {
    std::vector<Option> options() override { return {jsonFlag(m_json)}; }

    int run() override {
        const Machine machine = client().call(MachineRequest{}).orThrow();
        std::vector<Row> rows{{"NAME", "KIND", "PROJECT", "ZONES", "STATE"}};
        for (const TargetStatus& status : machine.targets) {
            const Target& target = status.target;
            rows.push_back({target.name, std::string(nameOf(target.kind)), target.project, join(target.zones, ","),
                            status.text(machine.time) + (status.problem ? ". " + *status.problem : "")});
        }
        if (m_json)
            print(displayJson(machine.targets));
        else if (machine.targets.empty())
            note("there are no targets; see 'pitwall target add --help'");
        else
            printTable(rows);
        return exitSuccess;
    }

    bool m_json = false;
};

class RemoveCommand : public Command {
    std::vector<Option> options() override { return {requiredArgument("NAME", &m_name, "A target")}; }

    int run() override {
        // The request may be sent twice, so the engine cannot refuse a name that it does not have.
        if (std::ranges::count(client().call(MachineRequest{}).orThrow().settings.targets, m_name.value(),
                               &Target::name) == 0)
            refuseField("", fmt::format("there is no target '{}'", abbreviated(*m_name, 60)));
        client().call(TargetRequest{*m_name}).orThrow();
        return exitSuccess;
    }

    Typed m_name;
};

} // namespace

CommandPointer targetAddCommand() {
    return std::make_unique<AddCommand>();
}

CommandPointer targetListCommand() {
    return std::make_unique<ListCommand>();
}

CommandPointer targetRemoveCommand() {
    return std::make_unique<RemoveCommand>();
}

} // namespace pitwall::cli
