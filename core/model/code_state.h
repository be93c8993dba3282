#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pitwall {

/// The code that a job ran. Outside a Git tree only `frozen` is known.
struct CodeState {
    std::optional<std::string> commit;
    std::optional<bool> dirty;
    bool frozen = false;
    std::optional<int> editedFiles;
    /// A hash of those files, which tells two dirty trees apart.
    std::optional<std::string> edits;

    bool isKnown() const { return commit || edits; }
    bool isSameAs(const CodeState& other) const { return commit == other.commit && edits == other.edits; }
    /// "frozen at 3f2a91c with 2 edited files". Empty if nothing is known.
    std::string text() const;

    bool operator==(const CodeState&) const = default;
    static void describe(auto& self, auto&& key) {
        key("commit", self.commit);
        key("dirty", self.dirty);
        key("frozen", self.frozen);
        key("edited_files", self.editedFiles);
        key("edits", self.edits);
    }
};

/// A copy of a tree as it was at a submission.
struct CodeSnapshot {
    /// The tree, and the copy that stands for it.
    std::string original;
    std::string copy;
    CodeState code;
    /// Folders of the tree that an editable install puts on Python's path.
    std::vector<std::string> importPaths;

    /// Any other path stays as it is.
    std::string inCopy(const std::string& path) const;
    /// The folder around the copy, by which it is stored.
    std::string id() const;

    bool operator==(const CodeSnapshot&) const = default;
    static void describe(auto& self, auto&& key) {
        key("original", self.original);
        key("copy", self.copy);
        key("code", self.code);
        key("import_paths", self.importPaths);
    }
};

} // namespace pitwall
