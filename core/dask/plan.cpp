#include "core/dask/plan.h"

#include "core/base/field_reader.h"
#include "core/input/resource_edit.h"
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

// Python 3.12 leaves a broken pipe in OpenSSL's queue of errors, where it then fails every other connection of the
// process. A refused cipher list is a way to have that queue emptied.
constexpr std::string_view preload = R"py(import contextlib
import ssl


def clearing(method):
    def call(self, *args, **kwargs):
        try:
            return method(self, *args, **kwargs)
        except ConnectionError:
            with contextlib.suppress(ssl.SSLError):
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
            raise

    return call


for name in ("do_handshake", "read", "send"):
    setattr(ssl.SSLSocket, name, clearing(getattr(ssl.SSLSocket, name)))
)py";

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

/// On loopback, and only for one who has the key.
Words localOptions(const std::string& folder) {
    return {"--scheduler-file", folder + "/scheduler.json",
            "--host",           "127.0.0.1",
            "--protocol",       "tls",
            "--tls-ca-file",    folder + "/cert.pem",
            "--tls-cert",       folder + "/cert.pem",
            "--tls-key",        folder + "/key.pem",
            "--preload",        folder + "/pitwall_tls.py",
            "--no-dashboard",   "--dashboard-address",
            "127.0.0.1:0"};
}

void makeCredentials(const std::string& folder, const Environment& environment) {
    makePrivateDirectory(folder).orThrow();
    writeAtomically(folder + "/pitwall_tls.py", preload).orThrow();
    const ToolOutput made =
        runTool({.environment = environment},
                {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                 "-days", "365", "-subj", "/CN=dask", "-addext", "keyUsage=digitalSignature,keyCertSign", "-keyout",
                 folder + "/key.pem", "-out", folder + "/cert.pem"});
    if (made.status != 0)
        failWith("openssl could not make the cluster's certificate: " + made.complaint());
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

Result<JobSpec> planDask(const DaskEdit& edit, const StatePaths& paths) {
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
        if (const auto memory = role.workerResources.limits.memoryBytes)
            role.workerCommand.insert(role.workerCommand.end(), {"--memory-limit", bytesText(*memory)});

        std::optional<Duration> idleLimit = std::chrono::minutes(60);
        readOptional(idleLimit, fieldOf(edit, "idle_timeout"), "idle_timeout", parseDuration);
        Environment usual;
        if (idleLimit)
            usual.push_back(fmt::format("DASK_DISTRIBUTED__SCHEDULER__IDLE_TIMEOUT={}s", toSeconds(*idleLimit)));
        if (spec.target) {
            usual.push_back(fmt::format("DASK_SCHEDULER_ADDRESS=tcp://{}:{}", daskServiceName(role), daskPort));
        } else {
            for (Words* command : {&spec.command, &role.workerCommand})
                std::ranges::copy(localOptions(daskFolder(role, paths)), std::back_inserter(*command));
            spec.command.insert(spec.command.end(), {"--port", "0"});
            // The web server has no TLS, so it is left with the pages that give counts.
            usual.emplace_back(R"(DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES=["distributed.http.scheduler.json"])");
            usual.emplace_back("DASK_DISTRIBUTED__WORKER__HTTP__ROUTES=[]");
            usual.emplace_back("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True");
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
    const auto text = readFile(folder + "/scheduler.json");
    const Json identity = Json::parse(text.valueOr(""), nullptr, false);
    const std::string address = textAt(identity, {"address"});
    if (address.empty())
        return std::nullopt;
    return DaskEndpoint{
        address,
        fmt::format("from distributed import Client, Security\nkeys = {}\nsecurity = Security(tls_ca_file=keys + "
                    "\"/cert.pem\", tls_client_cert=keys + \"/cert.pem\",\n                    tls_client_key=keys + "
                    "\"/key.pem\", require_encryption=True)\nclient = Client(\"{}\", security=security)",
                    jsonText(folder), address),
        fmt::format("http://127.0.0.1:{}{}", textAt(identity, {"services", "dashboard"}), daskCountsPath)};
}

DaskCounts readDaskCounts(std::string_view json) {
    const Json counts = parsedAnswer(json, "Dask's scheduler");
    const auto count = [&](std::string_view key) -> std::int64_t { return countAt(counts, {key}).value_or(0); };
    if (!countAt(counts, {"workers"}))
        failWith("Dask's scheduler gave no counts");
    return {count("workers"), count("tasks"),
            std::max<std::int64_t>(0, count("tasks") - count("memory") - count("released") - count("erred"))};
}

int wantedDaskWorkers(DaskSize size, int threads, int present, const std::optional<DaskCounts>& counts,
                      Duration idleFor) {
    std::int64_t wanted = present;
    if (counts && counts->tasks == 0 && idleFor >= idlePatience)
        wanted = 0;
    else if (counts)
        wanted = std::max(wanted, (counts->pending + threads - 1) / std::max(threads, 1));
    return static_cast<int>(std::clamp<std::int64_t>(wanted, size.least, std::max(size.least, size.most)));
}

} // namespace pitwall
