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

    std::string toRoot = ".";
    for (auto depth = std::ranges::count(spec.directory.substr(snapshot.original.size()), '/'); depth > 0; --depth)
        toRoot += "/..";
    const JobSpec unfrozen{.directory = spec.directory, .workerDirectory = spec.workerDirectory};
    shell.output(fmt::format(R"sh(mkdir -p -- {0} || exit
live=$(cd -- {1} 2>/dev/null && cd {2} && pwd) || exit 0
cd -- {3} && find . -type d | while IFS= read -r folder; do
    for entry in "$live/$folder"/* "$live/$folder"/.[!.]*; do
        name=${{entry##*/}}
        case $name in .git | __pycache__) continue ;; esac
        [ ! -e "$entry" ] || [ -e "$folder/$name" ] || ln -s -- "$entry" "$folder/$name"
    done
done
true)sh",
                             quotedPath(directoryOn(target, spec)), quotedPath(directoryOn(target, unfrozen)), toRoot,
                             quotedPath(snapshotOnHost(snapshot))));
}

} // namespace pitwall
