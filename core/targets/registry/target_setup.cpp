#include "core/targets/registry/target_setup.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/client/job_documents.h"
#include "core/input/target_fields.h"
#include "core/system/file.h"
#include "core/system/spawn.h"
#include "core/targets/cloud_tpu/tpu_client.h"
#include "core/targets/cluster/shell.h"
#include "core/targets/kubernetes/pod_patch.h"
#include "core/targets/registry/target_types.h"

#include <glob.h>
#include <set>

namespace pitwall {
namespace {

constexpr std::size_t mostFound = 1000;

std::vector<std::string> matching(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

void readSshHosts(const std::string& path, const std::string& home, std::set<std::string>& read,
                  std::vector<std::string>& hosts) {
    if (read.size() >= mostFound || !read.insert(path).second)
        return;
    for (std::string line : linesOf(readFile(path).valueOr(""))) {
        std::ranges::replace_if(
            line, [](char each) { return each == '\t' || each == '=' || each == '"'; }, ' ');
        auto words = split(line.substr(0, line.find('#')), ' ');
        std::erase(words, "");
        for (std::size_t index = 1; index < words.size(); ++index) {
            const std::string& word = words[index];
            if (lowercased(words[0]) == "host" && isPlainName(word) && std::ranges::count(hosts, word) == 0 &&
                hosts.size() < mostFound)
                hosts.push_back(word);
            if (lowercased(words[0]) != "include")
                continue;
            const std::string pattern =
                word.starts_with("~/") ? home + word.substr(1) : absolutePath(word, home + "/.ssh");
            for (const std::string& included : matching(pattern))
                readSshHosts(included, home, read, hosts);
        }
    }
}

std::string nameFrom(std::string text) {
    text = text.substr(text.find_last_of("/:") + 1, 40);
    std::ranges::replace_if(
        text, [](char each) { return std::isalnum(static_cast<unsigned char>(each)) == 0; }, '-');
    return text;
}

void pinContext(Target& target, const ClusterDriver::Context& context) {
    if (!target.context) {
        const ToolOutput current = runTool(context, {"kubectl", "config", "current-context"});
        // Inside a pod, kubectl uses the pod's own account.
        if (const auto own = readFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace");
            own && current.status != 0) {
            target.defaults = target.defaults.over({.nameSpace = std::string(trimmed(*own))});
            return;
        }
        if (current.status != 0)
            refuseField("context", "kubectl has no current context; name one, or set KUBECONFIG");
        target.context = trimmed(current.out);
    }
    const ToolOutput own = runTool(context, {"kubectl", "config", "view", "--minify", "--context=" + *target.context,
                                             "--output=jsonpath={..namespace}"});
    if (own.status != 0)
        refuseField("context", own.complaint());
    target.defaults = target.defaults.over({.nameSpace = own.out.empty() ? "default" : std::string(trimmed(own.out))});
}

} // namespace

std::vector<Target> discoverTargets(const StatePaths& paths, const Environment& environment,
                                    const std::stop_token& stop) {
    std::vector<Target> found;
    const auto offer = [&](const std::string& name, TargetKind kind, const TargetEdit& edit) {
        if (auto target = makeTarget(nameFrom(name), kind, edit, environment))
            found.push_back(std::move(*target));
    };
    if (findProgram("sbatch", environment, "/"))
        offer("slurm", TargetKind::Slurm, {});
    const auto contexts = tryCall([&] {
        return runTool({{}, paths, environment, stop}, {"kubectl", "config", "get-contexts", "--output=name"});
    });
    if (contexts && contexts->status == 0) {
        for (const std::string& context : linesOf(contexts->out))
            offer(context, TargetKind::Kubernetes, {{"context", context}});
    }
    if (const auto address = lookUp(
            environment, lookUp(environment, "RAY_API_SERVER_ADDRESS") ? "RAY_API_SERVER_ADDRESS" : "RAY_ADDRESS"))
        offer("ray", TargetKind::Ray, {{"url", *address}});

    const std::string home = lookUp(environment, "HOME").value_or("/");
    std::set<std::string> read;
    std::vector<std::string> hosts;
    readSshHosts(home + "/.ssh/config", home, read, hosts);
    for (const std::string& host : hosts)
        offer(host, TargetKind::Ssh, {{"host", host}});
    return found;
}

Trial trialOf(Target target, const StatePaths& paths, const Environment& environment, const Prompter& prompter,
              const std::stop_token& stop) {
    if (!target.isCluster())
        return {target, tryTarget(target, environment, stop)};
    for (auto* path : {&target.sshConfig, &target.tokenFile}) {
        if (*path)
            *path = absolutePath(**path, currentDirectory());
    }
    if (auto& patch = target.defaults.podPatch) {
        patch = documentText(*patch, currentDirectory(), "pod_patch");
        validate(target.defaults).orThrow();
        readPodPatch(contextFor(target, paths, environment, stop), *patch);
    }
    if (target.kind == TargetKind::Kubernetes)
        pinContext(target, contextFor(target, paths, environment, stop));
    const ClusterDriver::Context context = contextFor(target, paths, environment, stop);
    signIn(context, prompter);
    if (target.kind == TargetKind::Ssh)
        target.hostName = trimmed(Shell(context).output("uname -n"));

    const ClusterState state = targetType(target.kind).open(context)->poll({}, true);
    std::string summary = fmt::format("{} has {} and {}.", target.name, counted(state.nodeCount, "node"),
                                      counted(std::ssize(state.devices), "device"));
    if (state.site.noJobsReason)
        summary += ' ' + *state.site.noJobsReason;
    if (target.kind == TargetKind::Ssh &&
        Shell(context).run("command -v sbatch || bash -lc 'command -v sbatch'").status == 0)
        summary += " It has Slurm's commands: to use that cluster, add a Slurm target with this host.";
    return {std::move(target), std::move(summary)};
}

} // namespace pitwall
