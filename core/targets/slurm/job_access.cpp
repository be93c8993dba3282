#include "core/targets/slurm/job_access.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/model/interactive.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/slurm/slurm_text.h"
#include "core/targets/slurm/submit_options.h"

namespace pitwall {
namespace {

/// As scontrol takes it. A field that is cleared would take the site's default, which only a new submission gets.
std::string settingFor(std::string_view field, const JobSpec& spec) {
    const auto given = [&](const char* name, const auto& value) {
        if (!value)
            refuseField(field, "Slurm cannot go back to its default for a job that it has");
        return fmt::format("{}={}", name, *value);
    };
    const ClusterOptions& cluster = spec.cluster;
    if (field == "time")
        return given("TimeLimit", spec.timeLimit
                                      ? std::optional(std::chrono::ceil<std::chrono::minutes>(*spec.timeLimit).count())
                                      : std::nullopt);
    if (field == "priority")
        return fmt::format("Nice={}", -spec.priority);
    if (field == "begin")
        return "StartTime=" + beginningText(spec.beginsAt.value_or(TimePoint()));
    return field == "partition"     ? given("Partition", cluster.partition)
           : field == "account"     ? given("Account", cluster.account)
           : field == "qos"         ? given("QOS", cluster.qos)
           : field == "reservation" ? given("ReservationName", cluster.reservation)
                                    : given("Features", cluster.constraint);
}

} // namespace

JobFieldKeys fieldsThatSlurmAmends() {
    return {"time", "priority", "begin", "partition", "account", "qos", "reservation", "constraint", "max_parallel"};
}

void amendOnSlurm(SlurmShell& shell, const std::vector<std::string>& ids, const Amendment& amendment) {
    std::vector<std::string> settings;
    std::set<std::string> arrays;
    for (const std::string_view field : amendment.fields) {
        if (field != "max_parallel")
            settings.push_back(settingFor(field, amendment.spec));
    }
    for (const std::string& id : ids) {
        if (amendment.fields.contains("max_parallel") && mentions(id, "_"))
            arrays.insert(id.substr(0, id.find('_')));
    }
    // Pieces that run side by side would each get the whole cap.
    if (amendment.fields.contains("max_parallel") && arrays.size() != 1)
        refuseField("max_parallel", "the sweep is not one array there");

    std::string script;
    for (const std::string& id : foldTaskIds(ids)) {
        if (!settings.empty())
            script += fmt::format("scontrol update {} {} || exit\n", shellQuoted("JobId=" + id), quotedWords(settings));
    }
    for (const std::string& array : arrays)
        script += fmt::format("scontrol update {} ArrayTaskThrottle={} || exit\n", shellQuoted("JobId=" + array),
                              amendment.spec.maxParallel);
    if (amendment.toFront)
        script += fmt::format("scontrol top {} || exit\n", shellQuoted(join(ids, ",")));
    const ToolOutput said = shell.run(script + "true");
    if (said.status != 0 && (mentions(said.errors, "imed out") || mentions(said.errors, "Unable to contact")))
        failWith(said.complaint());
    if (said.status != 0)
        refuseField("", "Slurm refuses: " + said.complaint());
}

std::vector<std::string> terminalOnSlurm(SlurmShell& shell, const Entrance& entrance,
                                         const std::vector<std::string>& command) {
    // srun knows a task of an array only by a number of its own.
    return shell.interactiveCommand(
        fmt::format(R"sh(number=$(ask squeue --noheader --array --states=RUNNING --user="$(id -u)" -o '%i %A' |
    awk -v id={} '$1 == id {{ print $2 }}')
[ -n "$number" ] || {{ echo "Slurm has no such running job of yours" >&2; exit 1; }}
cd -- {} 2>/dev/null
exec srun --jobid="$number" --overlap --mem=0 --nodes=1 --ntasks=1 --mpi=none --export=ALL --job-name=pitwall-shell {}{}{})sh",
                    shellQuoted(entrance.ticket.id), quotedPath(entrance.directory),
                    entrance.node ? shellQuoted("--nodelist=" + *entrance.node) + ' ' : "",
                    entrance.hasTerminal ? "--pty " : "", quotedWords(command.empty() ? usersShellCommand() : command)),
        entrance.hasTerminal);
}

Route routeOnSlurm(const Target& target, SlurmShell& shell, const Entrance& entrance, int port, int portHere) {
    if (!entrance.node)
        failWith("Slurm has not said on which node it runs.");
    const std::string address(trimmed(shell.output("ask sinfo --noheader --all --Node -o %o " +
                                                   shellQuoted("--nodes=" + *entrance.node) + " | head -n 1")));
    const std::string host = isPlainName(address) ? address : *entrance.node;
    return target.host ? Route{.tunnel = shell.plain().tunnelTo(host, port, portHere)} : Route{host};
}

} // namespace pitwall
