#include "core/scheduler/device_groups.h"

#include <algorithm>

namespace pitwall {
namespace {

int closenessTo(const PoolDevice& device, const Candidates& group) {
    int total = 0;
    for (const PoolDevice* member : group) {
        const auto index = static_cast<std::size_t>(member->ordinal);
        total += index < device.closeness.size() ? device.closeness[index] : 0;
    }
    return total;
}

bool goTogether(const PoolDevice& first, const PoolDevice& second, const Demand& demand) {
    return first.provider == second.provider &&
           (!demand.copiesBetweenPeers || std::ranges::count(first.device.brokenPeers, second.device.id) == 0);
}

/// Adds the closest card that is left each time. The group is short if it runs out of them.
std::pair<Candidates, int> groupAround(const PoolDevice* seed, Candidates rest, const Demand& demand) {
    Candidates group{seed};
    int score = 0;
    while (std::ssize(group) < demand.devices) {
        std::erase_if(rest, [&, last = group.back()](const PoolDevice* other) {
            return other == last || !goTogether(*last, *other, demand);
        });
        if (rest.empty())
            break;
        const PoolDevice* next =
            std::ranges::max(rest, {}, [&](const PoolDevice* device) { return closenessTo(*device, group); });
        score += closenessTo(*next, group);
        group.push_back(next);
    }
    return {group, score};
}

} // namespace

Candidates bestConnected(const Candidates& candidates, const Demand& demand) {
    const auto isLikeFirst = [&](const PoolDevice* entry) {
        return entry->provider == candidates.front()->provider && entry->device.brokenPeers.empty();
    };
    const bool nothingToWeigh = demand.devices == std::ssize(candidates) || candidates.front()->closeness.empty();
    if (demand.devices == 1 || (nothingToWeigh && std::ranges::all_of(candidates, isLikeFirst)))
        return {candidates.begin(), candidates.begin() + demand.devices};

    Candidates best;
    int bestScore = -1;
    for (const PoolDevice* seed : candidates) {
        auto [group, score] = groupAround(seed, candidates, demand);
        if (std::ssize(group) == demand.devices && score > bestScore) {
            bestScore = score;
            best = std::move(group);
        }
    }
    return best;
}

Candidates firstAlignedRun(const Candidates& chips, int count) {
    for (auto first = chips.begin(); chips.end() - first >= count; ++first) {
        const int index = (*first)->device.index;
        if (index % count == 0 && first[count - 1]->device.index == index + count - 1)
            return {first, first + count};
    }
    return {};
}

} // namespace pitwall
