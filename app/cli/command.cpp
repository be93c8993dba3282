#include "app/cli/command.h"

#include "app/cli/output.h"
#include "core/display/job_notes.h"
#include "core/system/identity.h"

#include <unistd.h>

namespace pitwall::cli {
namespace {

/// It is made on first use, since the constants of different files are initialised in no set order.
std::multimap<int, CommandEntry>& commandList() {
    static std::multimap<int, CommandEntry> entries;
    return entries;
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
    return m_client ? *m_client : m_client.emplace(paths());
}

Option jsonFlag(bool& value) {
    return {"--json", &value, "", "Print one JSON value"};
}

Option requiredArgument(std::string name, decltype(Option::value) value, std::string help) {
    return {.names = std::move(name), .value = value, .help = std::move(help), .required = true};
}

Option graceOption(FieldText& value) {
    return {"--grace", &value, "DURATION", "Time between SIGTERM and SIGKILL (default: 10s)"};
}

std::optional<Duration> readDuration(const FieldText& text, const char* field) {
    if (!text)
        return std::nullopt;
    const auto duration = parseDuration(*text);
    return duration ? *duration : throw ErrorException(badInput(duration.error().message, field));
}

Job fetchJob(Client& client, const std::string& id) {
    auto jobs = client.call(ShowRequest{{id}}).orThrow().jobs;
    if (jobs.size() != 1)
        throw ErrorException(
            badInput(fmt::format("{} is a sweep; name one of its jobs, which 'pitwall jobs --expand' lists", id)));
    return std::move(jobs.front());
}

int awaitJobs(Client& client, const Selection& ids) {
    constexpr std::size_t mostNamed = 10;
    auto failed = client.call(WaitRequest{ids}).orThrow().unsuccessful;
    if (failed.empty())
        return exitSuccess;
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

void printDryRun(Client& client, SubmitRequest request) {
    const auto previews = client.call(PreviewRequest{std::move(request)}).orThrow();
    for (const Preview& preview : previews)
        reportWarnings(preview.warnings);
    if (previews.size() != 1)
        print(displayJson(previews));
    else
        print(previews.front().native ? std::string(trimmed(*previews.front().native)) : displayJson(previews.front()));
}

void reportWarnings(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings)
        note("warning: " + warning);
}

void reportSubmission(const Submitted& submitted, bool json) {
    reportWarnings(submitted.warnings);
    if (json)
        print(displayJson(selectionOf(submitted.jobs)));
    else if (!submitted.jobs.empty())
        print(join(selectionOf(submitted.jobs), "\n"));
    for (const BatchId sweep : submitted.sweeps)
        note(fmt::format("queued the sweep {0}; its id works wherever a job's does, as in 'pitwall wait {0}'",
                         toString(sweep)));
}

void become(std::string_view program) {
    const std::string path = siblingProgram(program);
    execl(path.c_str(), path.c_str(), nullptr);
    throw ErrorException(systemFailure("Cannot start " + path));
}

} // namespace pitwall::cli
