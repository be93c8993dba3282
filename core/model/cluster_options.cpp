#include "core/model/cluster_options.h"

#include "core/base/field_reader.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr int mostNodes = 100'000;
constexpr std::size_t mostMounts = 64;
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

} // namespace

bool isPlainName(std::string_view text) {
    return isMadeOf(text, ".-");
}

ClusterOptions ClusterOptions::over(const ClusterOptions& defaults) const {
    ClusterOptions both = *this;
    for (const auto field :
         {&ClusterOptions::partition, &ClusterOptions::account, &ClusterOptions::nameSpace, &ClusterOptions::image})
        both.*field = this->*field ? this->*field : defaults.*field;
    for (const std::string& mount : defaults.mounts) {
        if (std::ranges::count(mounts, mount) == 0)
            both.mounts.push_back(mount);
    }
    return both;
}

Status validate(const ClusterOptions& options) {
    return tryCall([&] {
        requireRange(options.nodes, "nodes", 0, mostNodes);
        requireWord(options.partition, "partition", ".-,");
        requireWord(options.account, "account", ".-@");
        requireWord(options.nameSpace, "namespace", "-");
        requireWord(options.image, "image", ".-/:@");
        if (options.mounts.size() > mostMounts)
            refuseField("mount", fmt::format("there are more than the limit of {} mounts", mostMounts));
        for (const std::string& mount : options.mounts)
            Mount::parse(mount).orThrow();
        return Done{};
    });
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
