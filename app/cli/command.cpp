#include "app/cli/command.h"

#include "app/cli/interruption.h"
#include "app/cli/output.h"
#include "core/display/job_notes.h"
#include "core/input/job_fields.h"
#include "core/protocol/cluster_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/metric_messages.h"
#include "core/system/identity.h"

#include <unistd.h>

namespace pitwall::cli {
namespace {

/// It is made on first use, since the constants of different files are initialised in no set order.
std::multimap<int, CommandEntry>& commandList() {
    static std::multimap<int, CommandEntry> entries;
    return entries;
}

/// A success may have lost work all the same. A long list is not worth fetching for that.
void reportJobWarnings(Client& client, const Selection& ids) {
    constexpr std::size_t mostFetched = 100;
    const JobList list = ids.size() <= mostFetched ? client.call(ShowRequest{ids}).valueOr({}) : JobList();
    for (const Job& job : list.jobs) {
        if (job.progress.warning)
            reportWarnings({fmt::format("job {}: {}", toString(job.id), *job.progress.warning)});
    }
}

} // namespace

const std::multimap<int, CommandEntry>& allCommands() {
    return commandList();
}

void addCommand(int place, const CommandEntry& entry) {
    commandList().emplace(place, entry);
}

const StatePaths& Command::paths() {
    return m_paths ? *m_paths : m_paths.emplace(StatePaths::from(ownEnvironment()).orThrow());
}

Client& Command::client() {
    if (!m_client)
        m_client.emplace(paths()).watchSilence([this](const auto& problem) { return onSilence(problem); });
    return *m_client;
}

Status Command::onSilence(const std::optional<std::string>& problem) {
    if (problem && problem != m_lastProblem)
        note(*problem);
    m_lastProblem = problem;
    return Done{};
}

Option jsonFlag(bool& value) {
    return {"--json", &value, "", "Print one JSON value"};
}

Option requiredArgument(std::string name, decltype(Option::value) value, std::string help) {
    return {.names = std::move(name), .value = value, .help = std::move(help), .required = true};
}

Option csvFlag(bool& value) {
    return {"--csv", &value, "", "Print CSV"};
}

Option graceOption(FieldText& value, std::string_view usual) {
    return {"--grace", &value, "DURATION",
            fmt::format("Time between the first signal and SIGKILL (default: {})", usual)};
}

std::optional<Duration> readDuration(const FieldText& text, const char* field) {
    if (!text)
        return std::nullopt;
    const auto duration = parseDuration(*text);
    return duration ? *duration : throw ErrorException(badInput(duration.error().message, field));
}

void requireCurrentEngine(Client& client) {
    if (client.call(MachineRequest{}).orThrow().drivers.empty())
        throw ErrorException(failure("The engine that is running is too old for that. Run 'pitwall engine stop', which "
                                     "leaves jobs running, and try again."));
}

Job fetchJobWithMetrics(Client& client, const std::string& id) {
    requireCurrentEngine(client);
    const Job job = fetchJob(client, id);
    // The copy of a cluster's log may be half a minute old, and that will do if the cluster does not answer.
    if (job.target != localTarget && isActive(job.state))
        (void)client.call(FollowLogRequest{job.id, true});
    client.call(ReadMetricsRequest{{id}}).orThrow();
    return fetchJob(client, id);
}

void refuseBothFormats(bool json, bool csv) {
    if (json && csv)
        throw ErrorException(badInput("give --json or --csv, not both"));
}

int awaitJobs(Client& client, const Selection& ids) {
    constexpr std::size_t mostNamed = 10;
    sayWhenInterrupted(fmt::format("only the wait has ended, and the work goes on; 'pitwall kill {}' ends it",
                                   ids.size() == 1 ? ids.front() : "ID"));
    auto failed = client.call(WaitRequest{ids}).orThrow().unsuccessful;
    if (failed.empty()) {
        reportJobWarnings(client, ids);
        return exitSuccess;
    }
    const std::size_t unnamed = failed.size() - std::min(failed.size(), mostNamed);
    failed.resize(failed.size() - unnamed);
    for (const Job& job : client.call(ShowRequest{selectionOf(failed)}).orThrow().jobs)
        note(fmt::format("job {} ({}) {}: {}", toString(job.id), job.name, nameOf(job.state), noteOn(job)));
    if (unnamed > 0)
        note(fmt::format("and {} more did not succeed", unnamed));
    return exitFailure;
}

std::string flagOf(std::string key) {
    std::ranges::replace(key, '_', '-');
    return "--" + key;
}

std::string flagForField(const std::string& key) {
    const JobField* field = findJobField(key);
    if (!field)
        return flagOf(key == "gpu_pool" ? "gpus" : key);
    if (!field->flag.name)
        return key;
    // Nobody could tell the member of a map from its flag.
    return key.find('.') == std::string::npos ? field->flag.name : fmt::format("{} ({})", field->flag.name, key);
}

void reportWarnings(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings)
        note("warning: " + warning);
}

void become(std::string_view program) {
    const std::string path = siblingProgram(program);
    execl(path.c_str(), path.c_str(), nullptr);
    throw ErrorException(systemFailure("Cannot start " + path));
}

} // namespace pitwall::cli
