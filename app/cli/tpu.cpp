#include "app/cli/output.h"
#include "app/cli/tpu_options.h"
#include "core/base/field_reader.h"
#include "core/protocol/machine_messages.h"
#include "core/system/identity.h"
#include "core/targets/cloud_tpu/tpu_client.h"
#include "core/targets/registry/kind_traits.h"

namespace pitwall::cli {
namespace {

/// The commands about one TPU. They talk to Google themselves, and start no engine.
class NodeCommand : public Command {
    std::vector<Option> options() final {
        std::vector<Option> all{
            {"NAME", &m_names, "", "A node, or a grpc:// address (default: from TPU_NAME or TPU_CONFIG)"}};
        std::ranges::copy(m_where.options(), std::back_inserter(all));
        all.push_back(
            {"--metadata", &m_askMetadata, "", "Ask Compute Engine's metadata server for the project and zone"});
        std::ranges::copy(ownOptions(), std::back_inserter(all));
        all.push_back(jsonFlag(m_json));
        return all;
    }

    int run() final {
        Target target = m_where.appliedTo(takeKnownNode().value_or(Target()));
        if (target.zones.size() > 1)
            refuseField("zone", "a node is in one zone");
        const TpuChoice choice{m_names.empty() ? std::nullopt : std::optional(m_names),
                               target.project.empty() ? FieldText() : target.project,
                               target.zones.empty() ? FieldText() : target.zones.front(), m_askMetadata};
        TpuClient tpu(std::move(target), ownEnvironment());
        tpu.pace = Pace(std::stop_token(), note);
        act(tpu, resolveTpu(choice, ownEnvironment()).orThrow());
        return exitSuccess;
    }

    /// The node of one of the engine's targets needs no flags.
    std::optional<Target> takeKnownNode() {
        const Target given = m_where.appliedTo({});
        if (m_names.size() != 1 || !given.project.empty() || !given.zones.empty() || !client().attach())
            return std::nullopt;
        Machine machine = client().call(MachineRequest{}).orThrow();
        std::erase_if(machine.devices,
                      [this](const Device& device) { return !device.node || !device.answersTo(m_names.front()); });
        if (machine.devices.size() != 1)
            return std::nullopt;
        m_names = {machine.devices.front().id};
        Target target = *std::ranges::find(machine.settings.targets, machine.devices.front().target, &Target::name);
        target.zones.clear();
        return target;
    }

protected:
    virtual std::vector<Option> ownOptions() { return {}; }
    virtual void act(TpuClient& tpu, const TpuAddress& address) = 0;

    void report(const TpuNode& node) const {
        std::vector<Row> rows;
        for (const auto& [label, value] : nodeFacts(node))
            rows.push_back({label, value});
        m_json ? print(displayJson(node)) : printTable(rows);
    }

    void tellEngine(const TpuAddress& address, bool interrupts) {
        if (const auto* name = std::get_if<TpuName>(&address); name && client().attach())
            (void)client().call(NodeChangeRequest{name->full(), interrupts});
    }

    bool m_json = false;

private:
    std::vector<std::string> m_names;
    TpuOptions m_where;
    bool m_askMetadata = false;
};

class StatusCommand : public NodeCommand {
    void act(TpuClient& tpu, const TpuAddress& address) override { report(tpu.status(address)); }
};

class WaitForNodeCommand : public NodeCommand {
    std::vector<Option> ownOptions() override {
        return {{"--timeout", &m_timeout, "DURATION", "Give up after this long (default: 20m)"},
                {"--interval", &m_interval, "DURATION", "Time between looks (default: 30s)"}};
    }

    void act(TpuClient& tpu, const TpuAddress& address) override {
        const Duration interval = readDuration(m_interval, "interval").value_or(TpuClient::usualInterval);
        if (interval < Duration(100))
            refuseField("interval", "the shortest is 100ms");
        tpu.waitUntilHealthy(address, readDuration(m_timeout, "timeout").value_or(TpuClient::usualTimeout), interval);
        if (m_json)
            report(tpu.status(address));
    }

    FieldText m_timeout;
    FieldText m_interval;
};

class VersionCommand : public NodeCommand {
    std::vector<Option> ownOptions() override {
        return {{"--set", &m_version, "VERSION", "Change it on every worker"},
                {"--restart", &m_restart, "WHEN", "always or ifNeeded"}};
    }

    void act(TpuClient& tpu, const TpuAddress& address) override {
        const auto restart = enumNamed<Restart>(m_restart.value_or(""));
        if (m_restart && (!restart || !m_version))
            refuseField("restart", "it goes with --set, and is always or ifNeeded");
        if (m_version) {
            tellEngine(address, true);
            tpu.setRuntimeVersion(address, *m_version, restart);
        }
        const auto version = m_version ? m_version : tpu.runtimeVersion(address);
        print(m_json ? displayJson(version) : printable(version.value_or("unknown")));
    }

    FieldText m_version;
    FieldText m_restart;
};

template <bool starts>
class PowerCommand : public NodeCommand {
    void act(TpuClient& tpu, const TpuAddress& address) override {
        const auto* name = std::get_if<TpuName>(&address);
        if (!name)
            refuseField("", "a grpc:// address cannot be started or stopped; name the node");
        tellEngine(address, !starts);
        starts ? tpu.start(*name) : tpu.stop(*name);
        tellEngine(address, false);
        if (m_json)
            report(tpu.status(address));
    }
};

class ListNodesCommand : public Command {
    std::vector<Option> options() override {
        auto all = m_where.options();
        all.push_back(jsonFlag(m_json));
        return all;
    }

    int run() override {
        const TpuListing listing = list();
        std::vector<Row> rows{{"NODE", "ZONE", "TYPE", "RUNTIME", "STATE"}};
        for (const TpuNode& node : listing.nodes)
            rows.push_back({node.shortName(), TpuName::parse(node.name).value().zone,
                            node.acceleratorType.value_or("n/a"), node.runtimeVersion.value_or("n/a"),
                            node.stateText()});
        if (m_json) {
            print(displayJson(listing.nodes));
        } else {
            printTable(rows);
            for (const QueuedResource& resource : listing.queued)
                print("Queued resource " + resource.text());
        }
        for (const auto& [zone, problem] : listing.unreachable)
            note(zone + ": " + problem);
        return listing.unreachable.empty() ? exitSuccess : exitFailure;
    }

    /// With no project it is what the engine's targets hold.
    TpuListing list() {
        if (const Target given = m_where.appliedTo({.name = "list"}); !given.project.empty() || !given.zones.empty()) {
            validate(given).orThrow();
            return TpuClient(given, ownEnvironment()).list();
        }
        const Machine machine = client().call(MachineRequest{}).orThrow();
        const auto hasNodes = [](const Target& target) { return traitsOf(target.kind).grantsNodes; };
        if (std::ranges::none_of(machine.settings.targets, hasNodes))
            refuseField("project", "give it and --zone, or add a target with 'pitwall target add'");
        TpuListing listing;
        for (const Device& device : machine.devices) {
            if (device.node)
                listing.nodes.push_back(*device.node);
        }
        for (const TargetStatus& status : machine.targets) {
            std::ranges::copy(status.queued, std::back_inserter(listing.queued));
            if (hasNodes(status.target) && (status.problem || !status.polledAt))
                listing.unreachable[status.target.name] = status.problem.value_or("It has not answered yet.");
        }
        return listing;
    }

    TpuOptions m_where;
    bool m_json = false;
};

const Listed<ListNodesCommand> tpuListCommand{340, "tpu list", "List Cloud TPU nodes and queued resources"};
const Listed<StatusCommand> tpuStatusCommand{350, "tpu status", "Show a node's state, health, symptoms and endpoints"};
const Listed<WaitForNodeCommand> tpuWaitCommand{360, "tpu wait", "Wait until a node is healthy"};
const Listed<VersionCommand> tpuVersionCommand{370, "tpu version", "Show or set a node's runtime version"};
const Listed<PowerCommand<true>> tpuStartCommand{380, "tpu start", "Start a node, which Google bills for"};
const Listed<PowerCommand<false>> tpuStopCommand{390, "tpu stop", "Stop a node and whatever runs on it"};

} // namespace
} // namespace pitwall::cli
