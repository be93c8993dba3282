#include "core/code/code_diff.h"

#include "core/base/text.h"
#include "core/code/git_tree.h"
#include "core/code/snapshot_store.h"
#include "core/system/spawn.h"

#include <fmt/format.h>

#include <set>

namespace pitwall {
namespace {

constexpr std::size_t longestPatch = 2 << 20;
constexpr std::size_t mostFilesDiffed = 200;

/// Outputs share a snapshot's folder, so only the files that were frozen are compared.
CodeDiff diffSnapshots(const CodeSnapshot& first, const CodeSnapshot& second, const Environment& environment) {
    std::set<std::string> files;
    for (const CodeSnapshot* snapshot : {&first, &second})
        std::ranges::move(filesOf(*snapshot), std::inserter(files, files.end()));
    std::string patch;
    std::size_t differing = 0;
    for (const std::string& file : files) {
        const std::string before = first.copy + '/' + file;
        const std::string after = second.copy + '/' + file;
        if (readFile(before).valueOr("") == readFile(after).valueOr("") || ++differing > mostFilesDiffed)
            continue;
        patch += runToEnd({.program = findProgram("diff", environment, "/").orThrow(),
                           .arguments = {"diff", "-uN", "--label", "a/" + file, "--label", "b/" + file, before, after},
                           .environment = environment},
                          std::chrono::seconds(10))
                     .orThrow()
                     .text;
    }
    return {patch, differing > mostFilesDiffed
                       ? std::optional(fmt::format("Only {} of {} files are shown.", mostFilesDiffed, differing))
                       : std::nullopt};
}

CodeDiff diffCommits(const CodeVersion& first, const CodeVersion& second, const Environment& environment) {
    const auto tree = GitTree::around(first.directory, environment);
    if (!first.code.commit || !second.code.commit || !tree)
        return {.note = "Their code is known only if both are frozen, or both ran in a Git tree."};
    CodeDiff diff;
    // Git can compare a commit with any folder, as long as that has the same layout.
    const CodeVersion* frozen = first.snapshot ? &first : second.snapshot ? &second : nullptr;
    std::vector<std::string> arguments{"diff", "--no-color", "--no-ext-diff", *first.code.commit, *second.code.commit};
    if (frozen) {
        arguments = {"--work-tree=" + frozen->snapshot.value().copy, "diff", "--no-color", "--no-ext-diff",
                     frozen == &first ? *second.code.commit : *first.code.commit};
        if (frozen == &first)
            arguments.emplace_back("-R");
    }
    diff.patch = tree->output(std::move(arguments));
    if ((!first.snapshot && first.code.dirty == true) || (!second.snapshot && second.code.dirty == true))
        diff.note = "Edits that were not committed are missing, as they are kept only with --freeze.";
    return diff;
}

} // namespace

CodeDiff diffCode(const CodeVersion& first, const CodeVersion& second, const Environment& environment) {
    if (first.code.isKnown() && first.code.isSameAs(second.code) && first.snapshot == second.snapshot)
        return {""};
    auto diff = tryCall([&] {
        return first.snapshot && second.snapshot ? diffSnapshots(*first.snapshot, *second.snapshot, environment)
                                                 : diffCommits(first, second, environment);
    });
    if (!diff)
        return {.note = diff.error().message};
    if (auto& patch = diff->patch; patch && patch->size() > longestPatch) {
        patch->resize(longestPatch);
        diff->note = "Only its first 2 MiB are shown.";
    }
    return std::move(*diff);
}

} // namespace pitwall
