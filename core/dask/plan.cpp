#include "core/dask/plan.h"

#include "core/base/field_reader.h"
#include "core/input/resource_edit.h"
#include "core/model/dask_files.h"
#include "core/system/file.h"
#include "core/system/identity.h"
#include "core/targets/cluster/api_json.h"
#include "core/targets/kubernetes/manifest.h"

#include <filesystem>

namespace pitwall {
namespace {

using Words = std::vector<std::string>;

constexpr int mostThreads = 1024;
constexpr Duration idlePatience = std::chrono::seconds(20);

FieldText fieldOf(const DaskEdit& edit, const std::string& key) {
    const auto found = edit.fields.find(key);
    return found == edit.fields.end() ? std::nullopt : FieldText(found->second);
}

/// What is given for one role replaces that map of both, unless it patches.
Resources resourcesOf(const DaskEdit& edit, const std::string& role) {
    Resources resources;
    for (const std::string& prefix : {std::string(), role + '_'}) {
        const auto field = [&](const char* key) { return fieldOf(edit, prefix + key); };
        ResourceEdit change{.patch = !fieldOf(edit, "replace"), .gpus = field("gpus"), .gpuType = field("gpu_type")};
        if (field("cpu") || field("mem"))
            change.requests = {field("cpu"), field("mem")};
        if (field("cpu_limit") || field("mem_limit") || field("gpus"))
            change.limits = {field("cpu_limit"), field("mem_limit")};
        const auto changed = applyEdit(resources, change);
        if (!changed) {
            static const std::map<std::string, std::string> keys{{"requests.cpu", "cpu"},
                                                                 {"requests.memory", "mem"},
                                                                 {"limits.cpu", "cpu_limit"},
                                                                 {"limits.memory", "mem_limit"}};
            const Error& error = changed.error();
            refuseField(prefix + (keys.contains(error.field) ? keys.at(error.field) : error.field), error.message);
        }
        resources = *changed;
    }
    return resources;
}

void makeCredentials(const std::string& folder, const Environment& environment) {
    makePrivateDirectory(folder).orThrow();
    writeAtomically(folder + '/' + daskPreloadName, daskPreload()).orThrow();
    const ToolOutput made = runTool({.environment = environment}, daskCertificateCommand(folder));
    if (made.status != 0)
        failWith("openssl could not make the cluster's certificate: " + made.complaint());
}

/// "dask, version 2026.8.0", from the Dask that the user would connect with.
std::optional<std::string> clientVersion(const Environment& environment) {
    const auto said = tryCall([&] { return runTool({.environment = environment}, {"dask", "--version"}).out; });
    const std::string version = split(trimmed(said.valueOr("")), ' ').back();
    return isPlainName(version) ? std::optional(version) : std::nullopt;
}

std::optional<DaskEndpoint> endpointIn(const std::string& folder, std::string_view schedulerFile) {
    const Json identity = Json::parse(schedulerFile, nullptr, false);
    const std::string address = textAt(identity, {"address"});
    if (address.empty())
        return std::nullopt;
    return DaskEndpoint{
        address,
        fmt::format("from distributed import Client, Security\nkeys = {}\nsecurity = Security(tls_ca_file=keys + "
                    "\"/cert.pem\", tls_client_cert=keys + \"/cert.pem\",\n                    tls_client_key=keys + "
                    "\"/key.pem\", require_encryption=True)\nclient = Client({}, security=security)",
                    jsonText(folder), jsonText(address)),
        "http://127.0.0.1:" + textAt(identity, {"services", "dashboard"})};
}

} // namespace

std::span<const DaskField> daskResourceFields() {
    static constexpr std::array fields{DaskField{"cpu", "CPUs", "N", "CPUs to reserve"},
                                       DaskField{"mem", "Memory", "SIZE", "Memory to reserve"},
                                       DaskField{"cpu_limit", "CPU limit", "N", "CPUs at most"},
                                       DaskField{"mem_limit", "Memory limit", "SIZE", "Memory at most"},
                                       DaskField{"gpus", "GPUs", "N", "Number of GPUs"},
                                       DaskField{"gpu_type", "GPU type", "TYPE", "Their type or resource name"}};
    return fields;
}

std::span<const DaskField> daskSizeFields() {
    static constexpr std::array fields{
        DaskField{"workers", "Workers", "N", "A fixed number; or else it follows the load"},
        DaskField{"min_workers", "At least", "N", "The fewest workers (default: 0)"},
        DaskField{"max_workers", "At most", "N", "The most workers (default: 16)"}};
    return fields;
}

std::string daskFolder(const DaskRole& role, const StatePaths& paths) {
    return fmt::format("{}/dask/{:x}", paths.directory, stableHash(role.id));
}

Result<JobSpec> planDask(const DaskEdit& edit, const StatePaths& paths, const Environment& submitter) {
    return tryCall([&] {
        if (!isCloudName(edit.name))
            refuseField("name", "a cluster's name has only letters, digits and dashes");
        JobSpec spec =
            applyEdit({.command = {"dask", "scheduler"}, .directory = currentDirectory()}, edit.job).orThrow();
        spec.directory = absolutePath(spec.directory, currentDirectory());
        spec.name = edit.name + " scheduler";
        spec.resources = resourcesOf(edit, "scheduler");

        // At launch, no workers means that their number follows the load.
        const FieldText workers = fieldOf(edit, "workers");
        DaskRole role{.name = edit.name,
                      .id = randomToken().substr(0, 10),
                      .size = applyEdit(DaskSize(), workers == "0" ? FieldText() : workers,
                                        fieldOf(edit, "min_workers"), fieldOf(edit, "max_workers"))
                                  .orThrow(),
                      .workerResources = resourcesOf(edit, "worker")};
        readCount(role.threads, fieldOf(edit, "nthreads"), "nthreads", 1, mostThreads);
        role.workerCommand = {"dask", "worker", "--nthreads", std::to_string(role.threads)};
        // Dask's own limit is a share of the machine's memory by its cores, whatever has been reserved.
        if (const auto memory =
                std::max(role.workerResources.limits.memoryBytes, role.workerResources.requests.memoryBytes))
            role.workerCommand.insert(role.workerCommand.end(), {"--memory-limit", bytesText(*memory)});

        std::optional<Duration> idleLimit = std::chrono::minutes(60);
        readOptional(idleLimit, fieldOf(edit, "idle_timeout"), "idle_timeout", parseDuration);
        Environment usual{fmt::format("{}={}", daskKeyVariable, role.id)};
        if (idleLimit)
            usual.push_back(fmt::format("DASK_DISTRIBUTED__SCHEDULER__IDLE_TIMEOUT={}s", toSeconds(*idleLimit)));
        if (spec.target) {
            usual.push_back(fmt::format("DASK_SCHEDULER_ADDRESS=tcp://{}:{}", daskServiceName(role), daskPort));
            role.version = spec.cluster.image ? std::nullopt : clientVersion(submitter);
        } else {
            for (Words* command : {&spec.command, &role.workerCommand}) {
                std::ranges::copy(daskFolderOptions(daskFolder(role, paths)), std::back_inserter(*command));
                command->insert(command->end(), {"--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"});
            }
            spec.command.insert(spec.command.end(), {"--port", "0"});
            usual = overlaid(std::move(usual), daskFolderVariables());
        }
        spec.environment = overlaid(std::move(usual), spec.environment);
        std::ranges::copy(edit.workerArguments, std::back_inserter(role.workerCommand));
        spec.dask = std::move(role);
        return spec;
    });
}

Submitted launchDask(Client& client, const SubmitRequest& request, const StatePaths& paths) {
    const JobSpec& scheduler = request.specs.front();
    const std::string folder = daskFolder(scheduler.dask.value(), paths);
    auto submitted = tryCall([&] {
        if (!scheduler.target)
            makeCredentials(folder, request.submitter.environment);
        return client.call(request).orThrow();
    });
    if (std::error_code ignored; !submitted)
        std::filesystem::remove_all(folder, ignored);
    if (!submitted && submitted.error().field == "command")
        refuseField("python_env", "Dask was not found on the PATH; name an environment that has it");
    return std::move(submitted).orThrow();
}

std::optional<DaskEndpoint> daskEndpoint(const JobSpec& scheduler, const StatePaths& paths) {
    const DaskRole& role = scheduler.dask.value();
    if (scheduler.target) {
        const std::string nameSpace = scheduler.cluster.nameSpace.value_or("default");
        const std::string address = fmt::format("tcp://{}.{}:{}", daskServiceName(role), nameSpace, daskPort);
        return DaskEndpoint{
            address,
            fmt::format("from distributed import Client\nclient = Client(\"{0}\")\n# From outside the cluster, connect "
                        "to tcp://127.0.0.1:{3} after:\n# kubectl port-forward --namespace {1} service/{2} {3}",
                        address, nameSpace, daskServiceName(role), daskPort)};
    }
    const std::string folder = daskFolder(role, paths);
    return endpointIn(folder, readFile(folder + "/scheduler.json").valueOr(""));
}

std::optional<DaskEndpoint> daskEndpointOnCluster(const std::string& identityPage) {
    const auto newline = std::min(identityPage.find('\n'), identityPage.size());
    auto endpoint = endpointIn(identityPage.substr(0, newline), std::string_view(identityPage).substr(newline));
    if (endpoint) {
        endpoint->connect += "\n# Run this on the cluster, where that folder is.";
        endpoint->webUrl.clear();
    }
    return endpoint;
}

DaskCounts readDaskCounts(std::string_view json) {
    const Json counts = parsedAnswer(json, "Dask's scheduler");
    const auto count = [&](std::string_view key) -> std::int64_t { return countAt(counts, {key}).value_or(0); };
    if (!countAt(counts, {"workers"}))
        failWith("Dask's scheduler gave no counts");
    // "memory" counts every copy of a result, and the other sum leaves out what is queued.
    return {count("workers"), count("tasks"),
            std::max(count("tasks") - count("memory") - count("released") - count("erred"),
                     count("processing") + count("waiting") + count("unrunnable")),
            count("desired_workers")};
}

int wantedDaskWorkers(DaskSize size, int threads, int present, const std::optional<DaskCounts>& counts,
                      Duration idleFor) {
    std::int64_t wanted = present;
    if (counts && counts->tasks == 0 && idleFor >= idlePatience)
        wanted = 0;
    else if (counts)
        wanted = std::max({wanted, (counts->pending + threads - 1) / std::max(threads, 1), counts->desiredWorkers});
    return static_cast<int>(std::clamp<std::int64_t>(wanted, size.least, std::max(size.least, size.most)));
}

} // namespace pitwall
