#include "core/targets/cluster/code_copy.h"

#include "core/code/snapshot_store.h"
#include "core/targets/cluster/job_script.h"

namespace pitwall {

void copyCode(Shell& shell, const Target& target, const JobSpec& spec) {
    if (!spec.snapshot && target.copiesDirectory)
        shell.copyDirectory(spec.directory, directoryOn(target, spec));
    if (!spec.snapshot || !target.host)
        return;
    const CodeSnapshot& snapshot = *spec.snapshot;
    shell.copyDirectory(snapshot.copy, snapshotOnHost(snapshot), filesOf(snapshot));

    const JobSpec unfrozen{.directory = spec.directory, .workerDirectory = spec.workerDirectory};
    shell.output(fmt::format(
        "mkdir -p -- {} || exit\nlive=$(cd -- {} 2>/dev/null && cd {} && pwd) || exit 0\ncd -- {} || exit\n{}",
        quotedPath(directoryOn(target, spec)), quotedPath(directoryOn(target, unfrozen)), pathToRoot(spec),
        quotedPath(snapshotOnHost(snapshot)), linkingScript));
}

std::string pathToRoot(const JobSpec& spec) {
    std::string path = ".";
    for (const char character : spec.snapshot ? spec.directory.substr(spec.snapshot->original.size()) : "")
        path += character == '/' ? "/.." : "";
    return path;
}

} // namespace pitwall
