#include "core/model/cluster_options.h"

#include "core/base/field_reader.h"
#include "core/model/sbatch_options.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr int mostNodes = 100'000;
constexpr int mostTasksPerNode = 1024;
constexpr std::size_t mostItems = 64;
constexpr std::size_t longestPatch = 64 * kibibyte;
constexpr std::size_t longestOption = 4 * kibibyte;
constexpr std::size_t longestName = 255;

bool isMadeOf(std::string_view text, std::string_view marks) {
    return !text.empty() && text.size() <= longestName && !text.starts_with('-') &&
           std::ranges::all_of(text, [&](char each) {
               return isIdentifier(std::string{'_', each}) || marks.find(each) != std::string_view::npos;
           });
}

void requireWord(const std::optional<std::string>& text, const char* field, std::string_view marks) {
    if (text && !isMadeOf(*text, marks))
        refuseField(field, fmt::format("'{}' is not a name of letters, digits and _{}", abbreviated(*text, 60), marks));
}

void requireFew(const std::vector<std::string>& items, const char* field) {
    if (items.size() > mostItems)
        refuseField(field, fmt::format("there are more than the limit of {}", mostItems));
    if (std::ranges::any_of(items, [](const std::string& item) { return item.size() > longestOption; }))
        refuseField(field, "one is longer than the limit of 4 KiB");
}

void requireAmong(const std::optional<std::string>& text, const char* field,
                  std::initializer_list<std::string_view> choices) {
    if (text && !isAmong(*text, choices))
        refuseField(field, fmt::format("'{}' is not one of {}", abbreviated(*text, 40),
                                       fmt::join(choices.begin(), choices.end(), ", ")));
}

/// "KEY=VALUE", where the value may be empty.
bool isLabel(std::string_view text) {
    const auto sides = split(text, '=');
    return sides.size() == 2 && isMadeOf(sides[0], ".-/") && (sides[1].empty() || isMadeOf(sides[1], ".-"));
}

void validateForSlurm(const ClusterOptions& options) {
    requireRange(options.tasksPerNode, "tasks_per_node", 0, mostTasksPerNode);
    requireWord(options.partition, "partition", ".-,");
    requireWord(options.account, "account", ".-@");
    requireWord(options.qos, "qos", ".-,+");
    requireWord(options.constraint, "constraint", ".-,+&|*()[]:=!");
    requireWord(options.reservation, "reservation", ".-,+");
    requireWord(options.clusters, "clusters", ".-");
    requireAmong(options.gpuOption, "gpu_option", {"gres", "gpus-per-node", "gpus", "none"});
    requireAmong(options.containerRuntime, "container_runtime", {"pyxis", "apptainer", "singularity"});
    if (const auto& folder = options.logDirectory;
        folder && (!(folder->starts_with('/') || folder->starts_with("~/")) || printable(*folder) != *folder ||
                   folder->size() > longestOption))
        refuseField("log_dir", fmt::format("'{}' is not a path that begins with / or ~/", abbreviated(*folder, 60)));
    // Slurm keeps it in 16 bits.
    if (options.signalBefore > std::chrono::hours(18))
        refuseField("signal_before", "it can be at most 18h");
    requireFew(options.sbatch, "sbatch");
    extraSbatchOptions(options.sbatch);
}

void validateForKubernetes(const ClusterOptions& options) {
    requireWord(options.nameSpace, "namespace", "-");
    requireWord(options.serviceAccount, "service_account", ".-");
    requireWord(options.kueueQueue, "kueue_queue", ".-");
    requireFew(options.tolerations, "toleration");
    for (const std::string& toleration : options.tolerations)
        Toleration::parse(toleration).orThrow();
    requireFew(options.nodeSelectors, "node_selector");
    for (const std::string& selector : options.nodeSelectors) {
        if (!isLabel(selector))
            refuseField("node_selector", fmt::format("'{}' is not a label, as KEY=VALUE", abbreviated(selector, 60)));
    }
    requireFew(options.pullSecrets, "pull_secret");
    for (const std::string& secret : options.pullSecrets)
        requireWord(secret, "pull_secret", ".-");
    if (options.podPatch && options.podPatch->size() > longestPatch)
        refuseField("pod_patch", "it is longer than the limit of 64 KiB");
}

} // namespace

bool isPlainName(std::string_view text) {
    return isMadeOf(text, ".-");
}

ClusterOptions ClusterOptions::over(const ClusterOptions& defaults) const {
    using Self = ClusterOptions;
    ClusterOptions both = *this;
    const auto inherit = [&](auto... fields) {
        ((both.*fields = this->*fields ? this->*fields : defaults.*fields), ...);
    };
    inherit(&Self::nodes, &Self::partition, &Self::account, &Self::nameSpace, &Self::image, &Self::requeues,
            &Self::tasksPerNode, &Self::qos, &Self::constraint, &Self::reservation, &Self::clusters, &Self::gpuOption,
            &Self::containerRuntime, &Self::logDirectory, &Self::signalBefore, &Self::serviceAccount, &Self::kueueQueue,
            &Self::restricted, &Self::podPatch);
    for (const auto list :
         {&Self::mounts, &Self::sbatch, &Self::tolerations, &Self::nodeSelectors, &Self::pullSecrets}) {
        auto inherited = defaults.*list;
        std::erase_if(inherited, [&](const std::string& item) { return std::ranges::count(this->*list, item) > 0; });
        // Of two options or selectors of one name, the later counts.
        (both.*list)
            .insert(list == &Self::mounts ? both.mounts.end() : (both.*list).begin(), inherited.begin(),
                    inherited.end());
    }
    return both;
}

Status validate(const ClusterOptions& options) {
    return tryCall([&] {
        requireRange(options.nodes, "nodes", 0, mostNodes);
        requireWord(options.image, "image", ".-/:@#~+");
        requireFew(options.mounts, "mount");
        for (const std::string& mount : options.mounts)
            Mount::parse(mount).orThrow();
        validateForSlurm(options);
        validateForKubernetes(options);
        return Done{};
    });
}

Result<Toleration> Toleration::parse(std::string_view text) {
    const auto parts = split(text, ':');
    const auto sides = split(parts.front(), '=');
    const Toleration read{sides.front(), sides.size() > 1 ? std::optional(sides.back()) : std::nullopt,
                          parts.size() > 1 ? parts.back() : ""};
    if (parts.size() <= 2 && isLabel(sides.size() > 1 ? parts.front() : read.key + '=') &&
        isAmong(read.effect, {"", "NoSchedule", "PreferNoSchedule", "NoExecute"}))
        return read;
    return badInput(fmt::format("'{}' is not KEY[=VALUE]:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute",
                                abbreviated(text, 60)),
                    "toleration");
}

Result<Mount> Mount::parse(std::string_view text) {
    auto parts = split(text, ':');
    const bool readOnly = parts.size() > 2 && parts.back() == "ro";
    parts.resize(parts.size() - (readOnly ? 1 : 0));

    const std::string& kind = parts.front();
    const bool endsInPath = parts.back().starts_with('/');
    if (kind == "v3io" && !readOnly && (parts.size() == 1 || (parts.size() == 2 && isPlainName(parts[1]))))
        return Mount{Kind::V3io, parts.size() == 2 ? parts[1] : "", {}, "/v3io"};
    if (kind == "host" && endsInPath && parts.size() <= 3 && parts[1].starts_with('/'))
        return Mount{Kind::HostPath, parts[1], {}, parts.back(), readOnly};
    if (kind == "nfs" && endsInPath && parts.size() == 4 && isPlainName(parts[1]) && parts[2].starts_with('/'))
        return Mount{Kind::Nfs, parts[2], parts[1], parts[3], readOnly};
    if (kind == "pvc" && endsInPath && parts.size() == 3 && isPlainName(parts[1]))
        return Mount{Kind::Claim, parts[1], {}, parts[2], readOnly};
    return badInput(
        fmt::format("'{}' is not host:/DIR[:/PATH], nfs:SERVER:/DIR:/PATH, pvc:CLAIM:/PATH or v3io[:SECRET]",
                    abbreviated(text, 60)),
        "mount");
}

} // namespace pitwall
