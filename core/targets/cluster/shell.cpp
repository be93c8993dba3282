#include "core/targets/cluster/shell.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/system/file.h"
#include "core/system/identity.h"

#include <unistd.h>

namespace pitwall {
namespace {

constexpr int sshFailure = 255;
constexpr Duration signInDeadline = std::chrono::minutes(5);
// Sites ban an address that keeps failing to log in.
constexpr Duration pauseAfterDenial = std::chrono::minutes(30);
constexpr Duration copyDeadline = std::chrono::minutes(30);

/// Servers and their PAM modules refuse in any words, so it is the network's troubles that are told apart.
bool isDenial(const ToolOutput& output) {
    const auto says = [&](std::string_view text) { return mentions(output.errors, text); };
    static constexpr std::array ofNetwork{
        "connect to host",  "Could not resolve", "timed out",       "not responding",   "Broken pipe",
        "Connection reset", "kex_exchange",      "banner exchange", "closed by remote", "mux_client_read",
        "read from master", "connect failed",    "UNKNOWN port"};
    return output.status == sshFailure && !trimmed(output.errors).empty() &&
           (says("Permission denied") || says("uthentication fail") || std::ranges::none_of(ofNetwork, says));
}

} // namespace

std::string quotedPath(std::string_view path) {
    return path == "~" ? "~" : path.starts_with("~/") ? "~/" + shellQuoted(path.substr(2)) : shellQuoted(path);
}

std::vector<std::string> Shell::sshWords(bool asks) {
    const Target& target = m_context.target;
    std::vector<std::string> words{"ssh", "-T", "-x"};
    if (target.sshConfig)
        words.insert(words.end(), {"-F", *target.sshConfig});

    if (!m_sharingOptions) {
        auto query = words;
        query.insert(query.end(), {"-G", "--", target.host.value()});
        const std::string settings = runTool(m_context, query).out;
        const auto has = [&](std::string_view line) { return settings.find(line) != std::string::npos; };
        std::vector<std::string> options;
        // The user's own shared connection is better than ours, as they may have signed in to it already.
        if (!has("\ncontrolpath ") || has("\ncontrolmaster false") || has("\ncontrolpersist no")) {
            const std::string folder = fmt::format("/tmp/pitwall-{}", geteuid());
            makePrivateDirectory(folder).orThrow();
            options = {
                "-oControlMaster=auto", "-oControlPersist=12h",
                fmt::format("-oControlPath={}/ssh-{:016x}", folder, stableHash(m_context.paths.root + settings))};
        }
        m_sharingOptions = std::move(options);
    }
    words.insert(words.end(), m_sharingOptions->begin(), m_sharingOptions->end());
    // A connection that took a code to open is worth keeping through a longer break in the network.
    words.emplace_back(asks ? "-oServerAliveCountMax=60" : "-oServerAliveCountMax=3");
    words.insert(words.end(), {"-oConnectTimeout=15", "-oServerAliveInterval=10", "-oClearAllForwardings=yes",
                               "-oRemoteCommand=none"});
    if (!asks) {
        words.emplace_back("-oBatchMode=yes");
        // A jump host's ssh gets none of these options, and would put up a prompt of its own.
        words.insert(words.begin(), {"env", "SSH_ASKPASS_REQUIRE=never"});
    }
    return words;
}

std::vector<std::string> Shell::sshCommand(const std::string& command) {
    auto words = sshWords(false);
    words.insert(words.end(), {"--", m_context.target.host.value(), command});
    return words;
}

std::vector<std::string> Shell::interactiveCommand(const std::string& script, bool hasTerminal) {
    if (!m_context.target.host)
        return {"/bin/sh", "-c", script};
    // The input is the user's, so the script goes in the command, in a form that no login shell reads anything into.
    std::string escaped;
    for (const char each : script) {
        const auto code = static_cast<unsigned char>(each);
        escaped += std::isalnum(code) != 0 || each == ' ' ? std::string(1, each) : fmt::format("\\{:03o}", code);
    }
    auto words = sshCommand(fmt::format(R"sh(sh -c 'eval "$(printf "{}")"')sh", escaped));
    // With no escape character, every key reaches the job.
    words.insert(std::ranges::find(words, "-T"), {"-e", "none"});
    *std::ranges::find(words, "-T") = hasTerminal ? "-qtt" : "-T";
    return words;
}

std::string Shell::tunnelTo(const std::string& host, int port, int portHere) {
    run("true");
    auto query = sshWords(false);
    query.insert(query.end(), {"-G", "--", m_context.target.host.value()});
    constexpr std::string_view setting = "controlpath ";
    std::string socket;
    for (const std::string& line : linesOf(runTool(m_context, query).out))
        socket = line.starts_with(setting) ? line.substr(setting.size()) : socket;
    // With no configuration, so that the user's own forwards are neither opened nor closed along with it.
    const std::string ask = fmt::format("ssh -F /dev/null -S {} -L {} -O", shellQuoted(socket),
                                        shellQuoted(fmt::format("127.0.0.1:{}:{}:{}", portHere, host, port)));
    return fmt::format("{0} forward host || exit\nread -r _\n{0} cancel host", ask);
}

std::string Shell::explain(const ToolOutput& output, bool asked) const {
    const auto says = [&](std::string_view text) { return output.errors.find(text) != std::string::npos; };
    std::string remedy;
    if (says("IDENTIFICATION HAS CHANGED"))
        remedy = " Its host key has changed. If that is expected, remove the old one with ssh-keygen -R.";
    else if (says("Session open refused"))
        remedy = " It allows only one session on a connection, so Pitwall needs a key that asks for nothing.";
    else if (says("Too many authentication failures"))
        remedy = " Your agent offers it too many keys. Name the right one with IdentityFile and IdentitiesOnly.";
    else if (isDenial(output))
        remedy = asked ? ""
                       : fmt::format(" Sign in from the target's details, or with 'pitwall target connect {}'.",
                                     m_context.target.name);
    else if (says("Could not resolve") || says("timed out") || says("No route") || says("refused"))
        remedy = " Check the name, and whether it needs a VPN or a jump host.";
    const std::string complaint = output.complaint();
    return fmt::format("Cannot reach {}: {}{}{}", m_context.target.address(), complaint,
                       complaint.ends_with('.') ? "" : ".", remedy);
}

void Shell::signIn(const Environment& variables) {
    auto words = sshWords(true);
    words.insert(words.end(), {"--", m_context.target.host.value(), "true"});
    ClusterDriver::Context asking = m_context;
    asking.environment = overlaid(asking.environment, variables);
    if (const ToolOutput output = runTool(asking, words, {}, signInDeadline); output.status != 0)
        failWith(explain(output, true));
}

void Shell::refuseWhileDenied() {
    if (!m_denial || steadyClock() > m_denial->second)
        return;
    auto words = sshWords(false);
    words.insert(words.end(), {"-Ocheck", "--", m_context.target.host.value()});
    if (runTool(m_context, words).status != 0)
        failWith(m_denial->first);
    m_denial.reset();
}

ToolOutput Shell::run(const std::string& script, Duration deadline) {
    refuseWhileDenied();
    const std::string mark = "pitwall-" + randomToken();
    const std::string framed = fmt::format("echo {0}\n(\n{1}\n) </dev/null\necho \"{0} $?\"\n", mark, script);
    ToolOutput output =
        runTool(m_context, m_context.target.host ? sshCommand("sh -s") : std::vector<std::string>{"/bin/sh", "-s"},
                framed, deadline);

    const auto begin = output.out.find(mark + '\n');
    if (begin == std::string::npos && isDenial(output))
        m_denial = {explain(output), steadyClock() + pauseAfterDenial};
    const auto end = output.out.rfind(mark + ' ');
    if (begin == std::string::npos || end == std::string::npos)
        failWith(output.status == sshFailure
                     ? explain(output)
                     : fmt::format("A script was cut short on {}: {}", m_context.target.address(), output.complaint()));
    output.status =
        static_cast<int>(parseInteger(linesOf(output.out.substr(end + mark.size()) + "\n1").front()).value_or(1));
    output.out = output.out.substr(begin + mark.size() + 1, end - begin - mark.size() - 1);
    return output;
}

std::string Shell::output(const std::string& script) {
    ToolOutput output = run(script);
    if (output.status != 0)
        failWith(output.complaint());
    return std::move(output.out);
}

void Shell::upload(std::string_view content, const std::string& path) {
    // The size shows a copy that was cut short. This one line is safe in any login shell, tcsh too.
    const std::string command = fmt::format("sh -c 'cd && umask 077 && mkdir -p {0} && cat >{1}.$$ && [ $(wc -c "
                                            "<{1}.$$) -eq {2} ] && chmod 700 {1}.$$ && mv {1}.$$ {1}'",
                                            parentDirectory(path), path, content.size());
    if (const ToolOutput output = runTool(m_context, sshCommand(command), content, copyDeadline); output.status != 0)
        failWith(output.status == sshFailure ? explain(output)
                                             : fmt::format("Cannot write ~/{} on {}: {}", path,
                                                           m_context.target.address(), output.complaint()));
}

ToolOutput Shell::rsync(std::vector<std::string> arguments, const std::string& input) {
    // What a login prints would break rsync's protocol, so all before a mark is dropped.
    std::string transport =
        R"(sh -c '"$@" | while read -r line; do case $line in *rsync-begins) exec cat;; esac; done' sh )";
    for (const std::string& word : sshWords(false))
        transport += fmt::format("\"{}\" ", word);
    arguments.insert(arguments.begin(), {"rsync", "--archive", "--no-owner", "--no-group", "--protect-args",
                                         "--rsync-path=echo rsync-begins; rsync", "--rsh=" + transport});
    return runTool(m_context, arguments, input, copyDeadline);
}

void Shell::fetchEventFiles(const std::string& there, const std::string& here) {
    const ToolOutput found = run(fmt::format("cd -- {} && pwd", quotedPath(there)));
    const std::string folder(trimmed(found.out));
    if (found.status == 0 && !m_context.target.host)
        std::ignore = symlink(folder.c_str(), here.c_str());
    else if (found.status == 0)
        rsync({"--append", "--prune-empty-dirs", "--include=*/", "--include=*tfevents*", "--exclude=*", "--",
               fmt::format("{}:{}/", m_context.target.host.value(), folder), here + '/'},
              "");
}

void Shell::copyDirectory(const std::string& here, const std::string& there,
                          const std::optional<std::vector<std::string>>& files) {
    const ToolOutput made = run(fmt::format("command -v rsync >/dev/null || {{ echo rsync is not installed there >&2; "
                                            "exit 1; }}\nmkdir -p -- {0} && cd -- {0} && pwd",
                                            quotedPath(there)));
    if (made.status != 0)
        refuseField("cwd", fmt::format("cannot copy to {}: {}", there, made.complaint()));

    std::vector<std::string> arguments{"--exclude=.git", "--filter=:- .gitignore"};
    if (files)
        arguments = {"--from0", "--files-from=-"};
    arguments.insert(arguments.end(),
                     {"--", here + '/', fmt::format("{}:{}/", m_context.target.host.value(), trimmed(made.out))});
    const ToolOutput copied = rsync(std::move(arguments), files ? join(*files, std::string_view("\0", 1)) : "");
    // 24 is a file that vanished meanwhile. The others here are about the connection, and worth another try.
    if (const int status = copied.status; status == 10 || status == 12 || status == 30 || status == sshFailure)
        failWith(explain(copied));
    else if (status != 0 && status != 24)
        refuseField("cwd", fmt::format("cannot copy {}: {}", here, copied.complaint()));
}

void Shell::requireDirectory(const std::string& path) {
    if (run("cd -- " + quotedPath(path)).status != 0)
        refuseField("cwd", fmt::format("the directory {} does not exist on {}; map it or have it copied in the "
                                       "target's settings, or name another with --worker-cwd",
                                       abbreviated(path, 200), m_context.target.name));
}

} // namespace pitwall
