#pragma once

#include "core/targets/cluster/tool.h"

namespace pitwall {

/// Runs scripts on the target's host through the user's ssh, or here if it has none. All calls share one connection.
class Shell {
public:
    explicit Shell(ClusterDriver::Context context) : m_context(std::move(context)) {}

    /// The script goes to `sh` on standard input, so the login shell never parses it, and what a login prints is left
    /// out. It throws unless the script ran to its end, whatever its status.
    ToolOutput run(const std::string& script, Duration deadline = toolDeadline);
    /// The same, but any other status than zero throws too.
    std::string output(const std::string& script);

    /// Opens the shared connection. `variables` tell ssh whom to ask for passwords.
    void signIn(const Environment& variables);
    /// `path` is below the home folder, and has only plain names in it.
    void upload(std::string_view content, const std::string& path);
    /// Brings `there` up to date, with these files, or else with all but .git and what .gitignore names.
    void copyDirectory(const std::string& here, const std::string& there,
                       const std::optional<std::vector<std::string>>& files = {});
    /// Brings `here` up to date with the TensorBoard files below `there`.
    void fetchEventFiles(const std::string& there, const std::string& here);
    /// Refuses a job whose directory is missing.
    void requireDirectory(const std::string& path);

    /// The words that run `command` on the host, asking the user nothing.
    std::vector<std::string> sshCommand(const std::string& command);
    /// The words that run `script` there with the caller's own input and output.
    std::vector<std::string> interactiveCommand(const std::string& script, bool hasTerminal);
    /// A `Route`'s tunnel to `host`, as the target's host calls that, on the shared connection.
    std::string tunnelTo(const std::string& host, int port, int portHere);

private:
    ToolOutput rsync(std::vector<std::string> arguments, const std::string& input);
    std::vector<std::string> sshWords(bool asks);
    /// Why ssh failed, and what to do about it. `asked` tells that the user has just been asked to sign in.
    std::string explain(const ToolOutput& output, bool asked = false) const;
    void refuseWhileDenied();

    ClusterDriver::Context m_context;
    std::optional<std::vector<std::string>> m_sharingOptions;
    /// Why the last login was denied, and until when no other is tried.
    std::optional<std::pair<std::string, Duration>> m_denial;
};

/// Like `shellQuoted`, but a leading "~/" stays the home folder.
std::string quotedPath(std::string_view path);

} // namespace pitwall
