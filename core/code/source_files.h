#pragma once

#include "core/code/git_tree.h"

namespace pitwall {

/// What a snapshot of a folder is made from: its Git tree, or else the folder itself. It blocks, and throws
/// ErrorException. Paths are relative to the root.
class SourceFiles {
public:
    SourceFiles(const std::string& folder, const Environment& environment, const std::stop_token& stop);

    const std::string& root() const { return m_root; }
    const CodeState& code() const { return m_code; }
    /// The same for as long as the files are. It costs no more than `git status`.
    const std::string& key() const { return m_key; }
    /// They stay where they are.
    const std::vector<std::string>& ignored() const { return m_ignored; }
    /// Every file to copy, refused if they are too many or too large. It adds what submodules ignore.
    std::vector<std::string> list();

private:
    void addChanges(const GitTree& tree, const TreeStatus& status);
    void addTracked(const GitTree& tree, std::vector<std::string>& files);
    void walk(const std::string& below);
    void refuseIfTooLarge(const std::vector<std::string>& files) const;
    std::optional<GitTree> treeAt(const std::string& path) const;
    std::string prefixOf(const GitTree& tree) const;

    const Environment& m_environment;
    std::stop_token m_stop;
    std::optional<GitTree> m_tree;
    std::string m_root;
    CodeState m_code;
    std::string m_key;
    /// Those that no commit accounts for.
    std::vector<std::string> m_changed;
    std::vector<std::string> m_ignored;
};

/// "model.pt (300 MiB), notes.pdf (2 MiB)", for the first few.
std::string largestFiles(const std::string& root, const std::vector<std::string>& files);

} // namespace pitwall
