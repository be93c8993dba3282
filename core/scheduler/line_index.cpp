#include "core/scheduler/line_index.h"

#include <algorithm>

namespace pitwall {
namespace {

Amounts leastOf(const Amounts& a, const Amounts& b) {
    return {std::min(a.gpuMemory, b.gpuMemory), std::min(a.milliCpus, b.milliCpus), std::min(a.memory, b.memory),
            std::min(a.workload, b.workload), std::min(a.time, b.time)};
}

/// Scrambled turns balance the tree as random numbers would, and the scheduler stays deterministic.
std::uint64_t heapKey(Rank rank) {
    const std::uint64_t spread = rank.second * 0x9e3779b97f4a7c15U;
    return (spread ^ (spread >> 32)) * 0xbf58476d1ce4e5b9U;
}

} // namespace

void LineIndex::insert(Rank rank, const Amounts& amounts) {
    auto [before, after] = split(std::move(m_root), rank);
    m_root = join(join(std::move(before), std::make_unique<Node>(Node{rank, amounts, amounts})), std::move(after));
}

void LineIndex::erase(Rank rank) {
    auto [before, rest] = split(std::move(m_root), rank);
    m_root = join(std::move(before), split(std::move(rest), {rank.first, rank.second + 1}).second);
}

std::optional<Rank> LineIndex::firstAfter(Rank rank, const Test& passes) const {
    return search(m_root.get(), rank, passes, nullptr);
}

std::optional<Rank> LineIndex::search(const Node* node, Rank rank, const Test& passes, const Amounts* passed) {
    // Neighbours are often alike, and then one test speaks for them all.
    if (!node || (!(passed && *passed == node->least) && !passes(node->least)))
        return std::nullopt;
    if (node->rank > rank) {
        if (const auto earlier = search(node->before.get(), rank, passes, &node->least))
            return earlier;
        if (node->own == node->least || passes(node->own))
            return node->rank;
    }
    return search(node->after.get(), rank, passes, &node->least);
}

LineIndex::Tree LineIndex::summarised(Tree tree) {
    tree->least = tree->own;
    for (const Node* child : {tree->before.get(), tree->after.get()}) {
        if (child)
            tree->least = leastOf(tree->least, child->least);
    }
    return tree;
}

std::pair<LineIndex::Tree, LineIndex::Tree> LineIndex::split(Tree tree, Rank rank) {
    if (!tree)
        return {};
    if (tree->rank < rank) {
        auto [below, rest] = split(std::move(tree->after), rank);
        tree->after = std::move(below);
        return {summarised(std::move(tree)), std::move(rest)};
    }
    auto [below, rest] = split(std::move(tree->before), rank);
    tree->before = std::move(rest);
    return {std::move(below), summarised(std::move(tree))};
}

LineIndex::Tree LineIndex::join(Tree before, Tree after) {
    if (!before || !after)
        return before ? std::move(before) : std::move(after);
    if (heapKey(before->rank) > heapKey(after->rank)) {
        before->after = join(std::move(before->after), std::move(after));
        return summarised(std::move(before));
    }
    after->before = join(std::move(before), std::move(after->before));
    return summarised(std::move(after));
}

} // namespace pitwall
