#pragma once

#include "core/targets/cluster/shell.h"

namespace pitwall {

/// Brings a job's snapshot to the target's host, or else its directory if the target copies that. Whatever else the
/// job's usual directory holds there is linked into a snapshot, so that data is found in place.
void copyCode(Shell& shell, const Target& target, const JobSpec& spec);

/// From a frozen job's directory up to the root of its tree: "./../..".
std::string pathToRoot(const JobSpec& spec);

/// Run in a copy, it links to whatever else the folder `$live` has.
inline constexpr std::string_view linkingScript = R"sh(find . -type d | while IFS= read -r folder; do
    for entry in "$live/$folder"/* "$live/$folder"/.[!.]*; do
        case ${entry##*/} in .git | .pitwall | __pycache__) continue ;; esac
        [ ! -e "$entry" ] || [ -e "$folder/${entry##*/}" ] || ln -s -- "$entry" "$folder/${entry##*/}" || :
    done
done
)sh";

} // namespace pitwall
