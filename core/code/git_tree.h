#pragma once

// What Git says of a working tree. All of this blocks, and throws ErrorException.

#include "core/base/environment.h"
#include "core/model/code_state.h"

#include <stop_token>

namespace pitwall {

/// Paths are relative to the root.
struct TreeStatus {
    std::optional<std::string> commit;
    /// Tracked files that differ from the commit, or are gone.
    std::vector<std::string> edited;
    std::vector<std::string> untracked;
    /// Files, and whole folders.
    std::vector<std::string> ignored;
};

class GitTree {
public:
    /// The one that holds the folder, if any does. It starts no program.
    static std::optional<GitTree> around(const std::string& folder, const Environment& environment,
                                         std::stop_token stop = {});

    const std::string& root() const { return m_root; }
    /// With `isThorough` it lists what is ignored, and each file of a new folder.
    TreeStatus status(bool isThorough) const;
    /// What is tracked. A submodule is one entry.
    std::vector<std::string> trackedFiles() const;
    /// Of new files only source counts as an edit, or each run's outputs would make the next one's code differ.
    CodeState codeIn(const TreeStatus& status) const;
    std::string output(std::vector<std::string> arguments) const;

private:
    std::string m_root;
    Environment m_environment;
    std::stop_token m_stop;
};

/// Of their names and contents. A large file counts by its size and time.
std::string hashOfFiles(const std::string& root, const std::vector<std::string>& files);
bool isSourceFile(std::string_view path);

} // namespace pitwall
