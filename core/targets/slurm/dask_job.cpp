#include "core/targets/slurm/dask_job.h"

#include "core/base/shell_words.h"
#include "core/model/dask_files.h"
#include "core/targets/slurm/batch_script.h"

namespace pitwall {
namespace {

std::string daskFolderWord(const DaskRole& role, const std::optional<std::string>& logDirectory) {
    return folderWord(fmt::format("dask-{:x}", stableHash(role.id)), logDirectory);
}

/// Of words that hold nothing but plain text and $folder.
std::string expanding(const std::vector<std::string>& words) {
    return '"' + join(words, "\" \"") + '"';
}

} // namespace

JobSpec daskJobOnSlurm(JobSpec spec) {
    const DaskRole& role = spec.dask.value();
    const std::string preparation =
        role.isScheduler
            ? fmt::format(R"sh((umask 077 && mkdir -p "$folder" && rm -f "$folder/scheduler.json" &&
    printf %s {} >"$folder/{}" && {{ [ -s "$folder/key.pem" ] || {}; }}) || exit)sh",
                          shellQuoted(daskPreload()), daskPreloadName, expanding(daskCertificateCommand("$folder")))
            : R"sh(until [ -s "$folder/scheduler.json" ]; do sleep 1; done)sh";
    spec.command.insert(spec.command.begin(),
                        {"/bin/sh", "-c",
                         fmt::format("folder={}\n{}\nexec \"$@\" {} --dashboard-address :0{}",
                                     daskFolderWord(role, spec.cluster.logDirectory), preparation,
                                     expanding(daskFolderOptions("$folder")), role.isScheduler ? " --port 0" : ""),
                         "sh"});
    unsetVariable(spec.environment, "DASK_SCHEDULER_ADDRESS");
    spec.environment = overlaid(daskFolderVariables(), spec.environment);
    return spec;
}

std::string daskPageOnSlurm(SlurmShell& shell, const Ticket& scheduler, const DaskRole& role, const std::string& path) {
    const std::string enter = fmt::format("cd {} || exit\n", daskFolderWord(role, scheduler.logDirectory));
    if (path == daskIdentityPath)
        return shell.plain().output(enter + "pwd && cat scheduler.json");
    // The address goes by standard input, as it may hold the key.
    return shell.plain().output(
        enter +
        fmt::format(R"sh(host=$(sed -n 's|.*"address": *"tls://\(.*\):[0-9]*".*|\1|p' scheduler.json | head -n 1)
port=$(sed -n 's/.*"dashboard": *\([0-9]*\).*/\1/p' scheduler.json | head -n 1)
echo "url=http://$host:$port"{} | curl --silent --show-error --fail --globoff --noproxy '*' --max-time 5 --config -)sh",
                    shellQuoted(path)));
}

} // namespace pitwall
